"""From pairs of matched points to poses: the ways in which one picture may lie on another."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from urn_jax.matching.affine import distance, transformed

# A cell of the Hough transform: in pixels, in the logarithm of the scale, and in radians.
_CELL, _CELL_SCALE, _CELL_ANGLE = 40, 0.5, np.pi / 4
# Each pair is tried against each other, so only the best are kept.
_MOST_PAIRS = 150
# Two pairs agree within this many pixels, and this much in the complex logarithm of their turns.
_PLACE_SLACK, _TURN_SLACK = 3, 0.5
# Twice the three points that determine an affine map, and its tolerance in pixels.
_POINTS_FOR_AFFINE, _REPROJECTION = 6, 2
# Points along one line, as in a row of bands, leave an affine fit free to collapse. It is kept if
# it is within this share of the similarity that the keypoints' own frames give.
_MOST_SHEAR = 0.4
# In pixels²: how widely points must spread before they outweigh their own sizes and angles.
_FRAME_PRIOR = 200
# In pixels: poses this close are one clone.
_SAME_CLONE = 3
# One dot gives many keypoints within so many pixels.
_SPOT = 5


class Pose(NamedTuple):
    """`matrix` maps one picture's pixels to another's. `inliers` are points of the first that
    agree, and `votes` is their weight. An `inverted` picture is the other's negative."""

    matrix: np.ndarray
    inliers: np.ndarray
    votes: float
    inverted: bool = False

    @property
    def sign(self) -> int:
        return -1 if self.inverted else 1

    @property
    def spots(self) -> int:
        """How many of its inliers lie apart from all before them."""
        near = np.abs(self.inliers - self.inliers[:, None]).max(-1) < _SPOT
        return int((~np.tril(near, -1).any(1)).sum())

    def repeats(self, other: "Pose") -> bool:
        """Whether it is another pose within the same picture, or that one's reverse."""
        both = other.matrix, np.linalg.inv(other.matrix)
        return any(distance(self.matrix, matrix, self.inliers) < _SAME_CLONE for matrix in both)


class PointPairs(NamedTuple):
    """Points are complex numbers. A pair implies the map z ↦ theirs + turn × (z − ours)."""

    ours: np.ndarray
    theirs: np.ndarray
    turns: np.ndarray
    weights: np.ndarray

    @classmethod
    def of(cls, ours: np.ndarray, theirs: np.ndarray, weights: np.ndarray) -> "PointPairs":
        """From rows of x, y, size and angle."""
        turns = theirs[:, 2] / ours[:, 2] * np.exp(1j * (theirs[:, 3] - ours[:, 3]))
        here, there = (points[:, 0] + 1j * points[:, 1] for points in (ours, theirs))
        return cls(here, there, turns, weights)

    def take(self, rows: np.ndarray) -> "PointPairs":
        return PointPairs(*(part[rows] for part in self))


def hough_votes(pairs: PointPairs, pictures: np.ndarray, centre: complex) -> np.ndarray:
    """For each pair, the weight of all that lead to the same one of `pictures` and put `centre` in
    the same cell of place, scale and angle. Two shifted grids keep a peak from being cut."""
    places = (pairs.theirs + pairs.turns * (centre - pairs.ours)) / _CELL
    logs, votes = np.log(pairs.turns), np.zeros(len(places))
    for shift in (0.25, 0.75):
        key = pictures.astype(np.int64)
        for value in (places.real, places.imag, logs.real / _CELL_SCALE, logs.imag / _CELL_ANGLE):
            key = key * 256 + np.floor(value + shift).astype(np.int64) % 256
        cells = np.unique(key, return_inverse=True)[1]
        votes = np.maximum(votes, np.bincount(cells, pairs.weights)[cells])
    return votes


def _rows(points: np.ndarray) -> np.ndarray:
    return np.stack([points.real, points.imag], 1).astype(np.float32)


def _linear(turn: complex) -> np.ndarray:
    return np.array([[turn.real, -turn.imag], [turn.imag, turn.real]])


def _fitted(pairs: PointPairs, distinct: int, turn: complex) -> np.ndarray:
    """An affine map if the pairs determine a sane one, and else the least-squares similarity."""
    ours, theirs, turns, _ = pairs
    if distinct >= _POINTS_FOR_AFFINE:
        options = {"ransacReprojThreshold": _REPROJECTION, "maxIters": 200}
        matrix = cv2.estimateAffine2D(_rows(ours), _rows(theirs), **options)[0]
        shear = np.inf if matrix is None else np.abs(matrix[:, :2] - _linear(turn)).max()
        if shear < _MOST_SHEAR * abs(turn):
            return np.vstack([matrix, (0, 0, 1)])
    a, b = ours - ours.mean(), theirs - theirs.mean()
    turn = (np.vdot(a, b) + _FRAME_PRIOR * turns.mean()) / (np.vdot(a, a).real + _FRAME_PRIOR)
    shift = theirs.mean() - turn * ours.mean()
    return np.vstack([np.c_[_linear(turn), (shift.real, shift.imag)], (0, 0, 1)])


def consensus(pairs: PointPairs, to_view: np.ndarray, slack: float) -> Iterator[Pose]:
    """The pose that most pairs agree on, then that of the rest, and so on.

    Args:
        pairs: Between a view of one picture, and one other picture.
        to_view: From the first picture to that view, which may be mirrored or enlarged.
        slack: The error that a pair's turn may make, as a share of the distance from it.
    """
    pairs = pairs.take(np.argsort(-pairs.weights)[:_MOST_PAIRS])
    ours, theirs, turns, weights = pairs
    offsets = turns[:, None] * (ours - ours[:, None])
    agree = np.abs(theirs[:, None] + offsets - theirs) < _PLACE_SLACK + slack * np.abs(offsets)
    agree &= np.abs(np.log(turns / turns[:, None])) < _TURN_SLACK
    # Many of our points can match one of theirs, which is one piece of evidence.
    places = np.unique(theirs, return_inverse=True)[1]
    weights = weights / np.sqrt(np.bincount(places))[places]
    while weights.any():
        best = int((agree @ weights).argmax())
        inside = np.flatnonzero(agree[best] & (weights > 0))
        votes, weights = float(weights[inside].sum()), weights * ~agree[best]
        distinct = inside[np.unique(places[inside], return_index=True)[1]]
        matrix = _fitted(pairs.take(inside), len(distinct), turns[best]) @ to_view
        yield Pose(matrix, transformed(np.linalg.inv(to_view), _rows(ours[distinct])), votes)
