"""Among many pictures, the pairs that are worth matching.

Whether a pair is listed depends on those two pictures alone: nothing is learned from the rest, and
no list of nearest neighbours is cut short.
"""

from collections.abc import Iterator, Sequence

import faiss
import numpy as np

from urn_jax.matching import keypoints, lanes
from urn_jax.matching.descriptors import VARIANTS
from urn_jax.matching.exhibits import Description
from urn_jax.matching.keypoints import Keypoints
from urn_jax.matching.poses import PointPairs, hough_votes

# Of each picture's keypoints. A quarter of a picture then still has dozens.
_KEYPOINTS = 600
# Codes meet if they agree in any of so many stretches of so many bits, and are then near enough.
_TABLES, _TABLE_BITS, _RADIUS = 14, 18, 56
# Keypoints that must agree on a pose. Between two blots, more agree on the bands alone.
_VOTES, _VOTES_FOR_BLOTS = 3, 6


def _by_keypoints(described: Sequence[Keypoints], blots: np.ndarray) -> Iterator[set[int]]:
    table = faiss.IndexBinaryMultiHash(keypoints.BITS, _TABLES, _TABLE_BITS)
    points = np.concatenate([each.points for each in described])
    owners = np.repeat(np.arange(len(described)), [len(each.points) for each in described])
    for each, is_blot in zip(described, blots, strict=True):
        found, needed = set(), np.where(blots & is_blot, _VOTES_FOR_BLOTS, _VOTES)
        for variant in map(each.variant, range(len(VARIANTS) * bool(len(each.points)))):
            ends, _, near = table.range_search(variant.codes, _RADIUS)
            ours = np.repeat(np.arange(len(ends) - 1), np.diff(ends).astype(int))
            theirs = owners[near]
            # A point that resembles several of one picture shares its vote among them.
            weights = 1 / np.maximum(
                _multiplicity(ours * len(described) + theirs), _multiplicity(near)
            )
            kept = (np.bincount(theirs, weights, len(needed)) >= needed)[theirs]
            ours, theirs, near, weights = (part[kept] for part in (ours, theirs, near, weights))
            pairs = PointPairs.of(variant.points[ours], points[near], weights)
            votes = hough_votes(pairs, theirs, complex(*variant.points[:, :2].mean(0)))
            found |= set(theirs[votes >= needed[theirs]].tolist())
        table.add(each.codes)
        yield found


def _multiplicity(keys: np.ndarray) -> np.ndarray:
    """For each key, how many equal it."""
    _, inverse, counts = np.unique(keys, return_inverse=True, return_counts=True)
    return np.asarray(counts[inverse])


def _by_runs(described: Sequence[lanes.Runs]) -> Iterator[set[int]]:
    vectors = np.concatenate([each.vectors for each in described], dtype=np.float32)
    counts = np.concatenate([each.lanes for each in described])
    owners = np.repeat(np.arange(len(described)), [len(each.lanes) for each in described])
    for number, each in enumerate(described):
        before = owners.searchsorted(number)
        yield set(owners[lanes.alike(each, vectors[:before], counts[:before])].tolist())


def shortlist(described: Sequence[Description]) -> Iterator[list[int]]:
    """For each picture in turn, the numbers of those before it that it may share pixels with."""
    if described:
        blots = np.array([len(each.runs.lanes) > 0 for each in described])
        by_keypoints = _by_keypoints([d.keypoints.telling(_KEYPOINTS) for d in described], blots)
        by_runs = _by_runs([each.runs for each in described])
        yield from (sorted(a | b) for a, b in zip(by_keypoints, by_runs, strict=True))
