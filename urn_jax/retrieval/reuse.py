"""Panels, or lanes, that appear twice among the pictures of one index."""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from urn_jax.core.boxes import Box
from urn_jax.core.images import Pixels
from urn_jax.matching import affine
from urn_jax.matching.evidence import Evidence
from urn_jax.retrieval.candidates import Candidate
from urn_jax.retrieval.index.reader import Index
from urn_jax.retrieval.search import Query, search
from urn_jax.retrieval.strategies import BLOTS, strategy_for


class Reuse(NamedTuple):
    """Part of entry `first` is also in entry `second`, which can be the same one."""

    first: int
    second: int
    evidence: Evidence


def _same_photograph(pixels: Pixels, source: Pixels, evidence: Evidence) -> bool:
    """Most of the overlap must agree, in every channel: a merge rightly repeats just one."""
    aligned = affine.warped(source, evidence.matrix, Box.around(pixels))
    covered = affine.covered(source, evidence.matrix, Box.around(pixels))
    if evidence.share < 0.5 or evidence.agreeing.mean() < 0.05:
        return False
    ours, theirs = (picture[covered][::7].astype(np.float32) for picture in (pixels, aligned))
    spreads = np.array([ours.std(0), theirs.std(0)])
    used = (spreads > 0.2 * spreads.max(1, keepdims=True)).any(0)
    covariance = ((ours - ours.mean(0)) * (theirs - theirs.mean(0))).mean(0)
    return bool((covariance > 0.85 * (spreads.prod(0) + 1))[used].all())


def _reuses_of(index: Index, entry: int) -> list[Reuse]:
    pixels = index.pixels(entry)
    blot = (strategy := strategy_for(pixels)) is BLOTS

    def elsewhere(candidate: Candidate) -> bool:
        unmoved = affine.distance(candidate.pose.matrix, np.eye(3), candidate.pose.inliers) < 6
        return not (candidate.entry == entry and unmoved)

    # Photographs repeat themselves by nature, in rows of wells and in enlarged insets.
    query, everything = (
        Query(pixels, strategy, () if blot else (entry,)),
        np.ones(pixels.shape[:2], bool),
    )
    return [
        Reuse(entry, match.entry, match.evidence)
        for match in search(index, query, everything, strategy.host_rounds[:2], elsewhere)
        if match.verified
        and match.evidence
        and (blot or _same_photograph(pixels, index.pixels(match.entry), match.evidence))
    ]


def find(index: Index) -> Iterator[list[Reuse]]:
    """For each entry in turn: reuse within it, and its best match that is not known yet.

    So n copies of a panel make about n findings, and not every pair of them.
    """
    seen: set[frozenset[int]] = set()
    with threadpool_limits(1), ThreadPoolExecutor(os.cpu_count()) as pool:
        for start in range(0, len(index), 32):
            entries = range(start, min(start + 32, len(index)))
            for found in pool.map(lambda entry: _reuses_of(index, entry), entries):
                new = [r for r in found if r.first != r.second and frozenset(r[:2]) not in seen]
                seen.update(frozenset(reuse[:2]) for reuse in new[:1])
                yield new[:1] + [reuse for reuse in found if reuse.first == reuse.second]
