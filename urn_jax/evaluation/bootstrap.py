"""Intervals by resampling whole papers, since the errors on one paper's images are alike."""

from collections.abc import Iterator, Sequence

import numpy as np

RESAMPLES = 500


def resamples(groups: Sequence[str]) -> Iterator[np.ndarray]:
    """Yields each resample's row numbers. Equal groups give equal resamples, which pairs runs."""
    rng, labels = np.random.default_rng(0), np.unique(groups, return_inverse=True)[1]
    members = [np.flatnonzero(labels == label) for label in range(labels.max() + 1)]
    for _ in range(RESAMPLES):
        yield np.concatenate([members[i] for i in rng.integers(len(members), size=len(members))])


def interval(values: Sequence[float] | np.ndarray) -> tuple[float, float]:
    """The central 95%, over the resamples in which the figure is defined."""
    low, high = np.nanquantile(np.array(values, float), (0.025, 0.975)).tolist()
    return low, high
