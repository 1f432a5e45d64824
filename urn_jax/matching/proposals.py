"""The poses that are worth weighing between two pictures, or within one."""

import itertools
from collections.abc import Iterator

import numpy as np

from urn_jax.matching import affine, keypoints, lanes
from urn_jax.matching.keypoints import Keypoints
from urn_jax.matching.lanes import Runs
from urn_jax.matching.poses import PointPairs, Pose, consensus, hough_votes

# So many of the points that agree on a pose may fall outside its cell.
_STRAYS = 1
# Any three dots lie like some others.
_FEWEST_SPOTS = 4
# The error of a keypoint's own size and angle, with room for a stretch by a half.
_SLACK = 0.25
# Poses that are weighed. A picture can hold a zoom and several clones.
_BETWEEN, _WITHIN = 2, 3
# A run is compared with this much of the background above and below it.
_SQUARE = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) * (1, 1.3)


def _most_in_a_cell(pairs: PointPairs) -> float:
    """A quick count of the pairs that agree, by the Hough transform."""
    if not len(pairs.ours):
        return 0
    ones = np.ones(len(pairs.ours))
    return float(hough_votes(pairs._replace(weights=ones), ones, pairs.ours.mean()).max())


def by_keypoints(a: Keypoints, b: Keypoints, fewest: int) -> list[Pose]:
    """In any orientation, at any scale, and in either polarity, with at least `fewest` points.

    `a` can be `b`.
    """
    found, count = [], _WITHIN if a is b else _BETWEEN
    for pairs, mirrored, inverted in keypoints.paired(a, b):
        if _most_in_a_cell(pairs) >= fewest - _STRAYS:
            poses = consensus(pairs, np.diag([-1.0 if mirrored else 1, 1, 1]), _SLACK)
            sound = itertools.takewhile(lambda p: len(p.inliers) >= fewest, poses)
            spread = (p for p in itertools.islice(sound, 2 * count) if p.spots >= _FEWEST_SPOTS)
            found += [pose._replace(inverted=inverted) for pose in spread]
    found.sort(key=lambda pose: -pose.votes)
    return (_one_way(found) if a is b else found)[:count]


def by_runs(a: Runs, b: Runs) -> Iterator[Pose]:
    """The most alike pair of runs of each length, longest first, if it is alike enough."""
    correlations = lanes.correlations(a.vectors, b.vectors)
    counts = np.minimum(a.lanes[:, None], b.lanes)
    needed = lanes.needed(counts)
    for bar in np.unique(needed[correlations.max(0, initial=0) > needed]):
        flip, i, j = np.unravel_index((correlations * (needed == bar)).argmax(), correlations.shape)
        matrix = b.frames[j] @ np.diag([*lanes.FLIPS[flip], 1]) @ np.linalg.inv(a.frames[i])
        window = affine.transformed(a.frames[i], _SQUARE)
        yield Pose(matrix, window, float(correlations[flip, i, j]), a.is_light != b.is_light)


def _one_way(poses: list[Pose]) -> list[Pose]:
    """Within one picture, each clone is found from both of its ends. The first is kept."""
    kept: list[Pose] = []
    for pose in poses:
        if not any(pose.repeats(other) for other in kept):
            kept.append(pose)
    return kept
