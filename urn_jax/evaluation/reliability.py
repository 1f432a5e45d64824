"""Whether probabilities can be believed, and whether uncertainty points at the errors."""

import numpy as np

from urn_jax.evaluation.metrics import auc

BINS = 15
_REMOVED = np.linspace(0, 0.99, 100)


def diagram(probability: np.ndarray, truth: np.ndarray) -> tuple[np.ndarray, ...]:
    """A reliability diagram: each used bin's mean probability, true frequency, and share."""
    bins = np.minimum((probability * BINS).astype(int), BINS - 1)
    counts, said, true = (
        np.bincount(bins, weights, BINS) for weights in (None, probability, truth)
    )
    used = counts > 0
    return said[used] / counts[used], true[used] / counts[used], counts[used] / len(bins)


def calibration(probability: np.ndarray, truth: np.ndarray) -> dict[str, float]:
    said, true, shares = diagram(probability, truth)
    likelihood = np.where(truth, probability, 1 - probability).clip(1e-7)
    return {
        "ece": float(shares @ np.abs(said - true)),
        "brier": float(np.square(probability - truth).mean()),
        "nll": float(-np.log(likelihood).mean()),
    }


def error_auroc(uncertainty: np.ndarray, wrong: np.ndarray) -> float | None:
    """The chance that a wrong pixel is more uncertain than a right one."""
    return auc(uncertainty[~wrong], uncertainty[wrong]) if 0 < wrong.sum() < len(wrong) else None


def risks(uncertainty: np.ndarray, errors: np.ndarray) -> np.ndarray:
    """The mean error of the k most certain, for k from 1 to all. Ties share their errors."""
    _, groups, counts = np.unique(uncertainty, return_inverse=True, return_counts=True)
    ordered = np.repeat(np.bincount(groups, errors) / counts, counts)
    return np.asarray(ordered.cumsum() / np.arange(1, len(ordered) + 1))


def sparsification(uncertainty: np.ndarray, errors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The error that is left, relative to the start, as 0% to 99% of the pixels are removed.

    The first curve removes the most uncertain first, and the second, an oracle's, the most wrong.
    """
    kept = np.ceil((1 - _REMOVED) * len(errors) - 1e-9).astype(int) - 1
    ours, oracle = (
        risks(order, errors)[kept] / (errors.mean() or 1) for order in (uncertainty, errors)
    )
    return ours, oracle
