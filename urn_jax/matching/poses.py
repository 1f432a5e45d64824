"""From matched descriptors to candidates: an indexed picture, and how it lies on the query."""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from urn_jax.matching.descriptors import Features
from urn_jax.retrieval.index.index import Index
from urn_jax.retrieval.index.postings import points_of

_RADIUS = 20
_NEIGHBOURS = 5
_LONGEST_LIST = 1500
_CELL = 40
_MAX_MATCHES = 150


class Probe(NamedTuple):
    """Descriptors of one view of the query. `to_view` maps query pixels to the view's."""

    kind: str
    features: Features
    to_view: np.ndarray


class Candidate(NamedTuple):
    """`matrix` maps query pixels to the entry's. `inliers` are the query points that agree."""

    entry: int
    matrix: np.ndarray
    inliers: np.ndarray
    votes: float
    inverted: bool = False


def transformed(matrix: np.ndarray, points: np.ndarray) -> np.ndarray:
    return np.asarray(points @ matrix[:2, :2].T + matrix[:2, 2])


class _Matches(NamedTuple):
    """Points are complex numbers. A match implies the map z ↦ theirs + turn × (z − ours)."""

    entries: np.ndarray
    ours: np.ndarray
    theirs: np.ndarray
    turns: np.ndarray
    weights: np.ndarray

    def take(self, rows: np.ndarray) -> "_Matches":
        return _Matches(*(part[rows] for part in self))


def _matches(index: Index, probe: Probe, barred: Collection[int], words_each: int) -> _Matches:
    """The few nearest indexed descriptors of each one in the probe."""
    words, signatures = index.vocabularies[probe.kind].encode(probe.features.vectors, words_each)
    telling = np.sum([p.lengths(words) for p in index.postings[probe.kind]], 0) <= _LONGEST_LIST
    pairs = index.near(probe.kind, words[telling], signatures[telling], _RADIUS)
    owners = np.nonzero(telling)[0][pairs.queries]
    order = np.argsort(owners * 64 + pairs.distances, kind="stable")
    order = order[~np.isin(pairs.entries[order], list(barred))]
    order = order[np.arange(len(order)) - owners[order].searchsorted(owners[order]) < _NEIGHBOURS]
    owners, weights = owners[order], np.exp(-((pairs.distances[order] / 13) ** 2))
    # A descriptor that resembles many is worth little for each.
    weights /= np.sqrt(0.1 + np.bincount(owners, weights))[owners]
    ours, theirs = probe.features.points[owners], points_of(pairs.places[order])
    turns = theirs[:, 2] / ours[:, 2] * np.exp(1j * (theirs[:, 3] - ours[:, 3]))
    here, there = (points[:, 0] + 1j * points[:, 1] for points in (ours, theirs))
    return _Matches(pairs.entries[order], here, there, turns, weights)


def _peaks(matches: _Matches, count: int) -> list[tuple[float, int]]:
    """A Hough transform over entry and pose: the votes in its best cells, and a match in each."""
    centres = (matches.theirs + matches.turns * (matches.ours.mean() - matches.ours)) / _CELL
    logs, votes = np.log(matches.turns), np.zeros(len(centres))
    for shift in (0.25, 0.75):
        key = matches.entries.astype(np.int64)
        for value in (centres.real, centres.imag, logs.real / 0.5, logs.imag / (np.pi / 4)):
            key = key * 256 + np.floor(value + shift).astype(np.int64) % 256
        cells = np.unique(key, return_inverse=True)[1]
        votes = np.maximum(votes, np.bincount(cells, matches.weights)[cells])
    order = np.argsort(-(votes + 1e-3 * matches.weights))
    best = order[np.sort(np.unique(matches.entries[order], return_index=True)[1])[:count]]
    return [(float(votes[i]), int(i)) for i in best]


def _poses(matches: _Matches, probe: Probe) -> Iterator[Candidate]:
    """The pose that most of one entry's matches agree on, then that of the rest, and so on."""
    matches = matches.take(np.argsort(-matches.weights)[:_MAX_MATCHES])
    entries, ours, theirs, turns, weights = matches
    offsets = turns[:, None] * (ours - ours[:, None])
    slack = 0.2 if probe.kind == "sift" else 0.1
    agree = np.abs(theirs[:, None] + offsets - theirs) < 3 + slack * np.abs(offsets)
    agree &= np.abs(np.log(turns / turns[:, None])) < 0.5
    # Many query blocks can match one indexed block, which is one piece of evidence.
    places = np.unique(theirs, return_inverse=True)[1]
    weights = weights / np.sqrt(np.bincount(places))[places]
    while weights.any():
        best = int((agree @ weights).argmax())
        inside = np.flatnonzero(agree[best] & (weights > 0))
        votes, weights = float(weights[inside].sum()), weights * ~agree[best]
        p, q = (np.stack([z.real, z.imag], 1)[inside].astype(np.float32) for z in (ours, theirs))
        matrix, distinct = None, np.unique(places[inside], return_index=True)[1]
        if len(distinct) >= 6:
            matrix = cv2.estimateAffine2D(p, q, ransacReprojThreshold=2, maxIters=200)[0]
        if matrix is None or not _plausible(matrix, turns[best]):
            a, b = ours[inside] - ours[inside].mean(), theirs[inside] - theirs[inside].mean()
            turn = (np.vdot(a, b) + 200 * turns[inside].mean()) / (np.vdot(a, a).real + 200)
            shift = theirs[inside].mean() - turn * ours[inside].mean()
            matrix = np.array(
                [[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag]]
            )
        matrix = np.vstack([matrix, (0, 0, 1)]) @ probe.to_view
        inliers = transformed(np.linalg.inv(probe.to_view), p[distinct])
        yield Candidate(int(entries[0]), matrix, inliers, votes)


def _plausible(matrix: np.ndarray, turn: complex) -> bool:
    """Points along one line, as in a blot's row of bands, leave an affine fit free to collapse."""
    similar = np.array([[turn.real, -turn.imag], [turn.imag, turn.real]])
    return bool(np.abs(matrix[:, :2] - similar).max() < 0.4 * abs(turn))


def candidates(
    index: Index, probes: Sequence[Probe], barred: Collection[int], count: int, words_each: int
) -> tuple[list[Candidate], np.ndarray]:
    """Two poses for each of the `count` most consistent entries, and the votes of all entries."""
    peaks, tally = [], np.zeros(len(index.alive))
    for probe in (probe for probe in probes if len(probe.features.points)):
        matches = _matches(index, probe, barred, words_each)
        tally += np.bincount(matches.entries, matches.weights, len(tally))
        if len(matches.entries):
            peaks += [(votes, row, matches, probe) for votes, row in _peaks(matches, count)]
    found = []
    for _, row, matches, probe in sorted(peaks, key=lambda peak: -peak[0])[:count]:
        poses = _poses(matches.take(np.flatnonzero(matches.entries == matches.entries[row])), probe)
        found += [pose for _, pose in zip(range(2), poses, strict=False)]
    return sorted(found, key=lambda candidate: -candidate.votes), tally
