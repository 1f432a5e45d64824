"""Refines a pose to a fraction of a pixel."""

import cv2
import numpy as np

from urn_jax.core.boxes import Box
from urn_jax.matching.affine import covered, hull, shift, warped
from urn_jax.matching.detail import COARSE, FINE, Detail
from urn_jax.matching.lettering import FRAME
from urn_jax.matching.poses import Pose

# Pixels that are sampled. More make six parameters no surer, and fewer leave them undetermined.
_MOST_SAMPLES, _FEWEST_SAMPLES = 900, 30
# The matched points lie inside what was copied, which goes on for about this far around them.
_SURROUND = 24
# At this distance from the centre, a unit of the linear part moves a point by one pixel.
_LEVER = 20.0
_STEPS, _CONVERGED = 7, 0.01
# An error of this size, in a pattern of unit contrast, halves a sample's weight.
_OUTLIER = 0.6
# Keeps a step small in directions that the picture leaves open, as along a straight edge.
_DAMPING = 0.5
# Noise in the gradient makes Gauss-Newton steps too short.
_OVERSHOOT = 1.4
# A larger change of the linear part means that the fit has run away.
_MOST_CHANGE = 0.4
# How many pixels a window may move as it is fitted, and when that ends.
_PLAY, _STOP = 6, (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 12, 1e-4)


def _samples(detail: Detail, inliers: np.ndarray) -> np.ndarray:
    """Rows of x and y in the detail's box, in and around the hull of the matched points."""
    support = hull(inliers - detail.box[:2], detail.region.shape, _SURROUND)
    rows, columns = np.nonzero(support & detail.region)
    return np.stack([columns, rows], 1)[:: 1 + len(rows) // _MOST_SAMPLES]


def _motion(
    ours: np.ndarray, theirs: np.ndarray, points: np.ndarray, basis: np.ndarray
) -> np.ndarray:
    """The 2×3 M that minimises Σ ρ(ours − theirs(point + M·basis)), with Cauchy's loss ρ."""
    layers, motion = np.dstack([theirs, *np.gradient(theirs)[::-1]]), np.zeros((2, 3), np.float32)
    for _ in range(_STEPS):
        moved = (points + basis @ motion.T)[None]
        value, dx, dy = cv2.remap(layers, moved, None, cv2.INTER_LINEAR)[0].T
        jacobian, error = np.hstack([dx[:, None] * basis, dy[:, None] * basis]), ours - value
        weighted = jacobian.T / (1 + (error / _OUTLIER) ** 2)
        change = np.linalg.solve(weighted @ jacobian + _DAMPING * np.eye(6), weighted @ error)
        motion += _OVERSHOOT * change.reshape(2, 3)
        if np.abs(change).max() < _CONVERGED:
            break
    return motion


def refined(detail: Detail, source: np.ndarray, pose: Pose) -> Pose:
    """Gauss-Newton steps on the affine map to a grey source, on coarse and then on fine detail."""
    matrix, samples = pose.matrix, _samples(detail, pose.inliers)
    if len(samples) < _FEWEST_SAMPLES:
        return pose
    points = samples.astype(np.float32)
    centre = points.mean(0)
    basis = np.hstack([(points - centre) / _LEVER, np.ones((len(points), 1), np.float32)])
    for level in (COARSE, FINE):
        band = detail.split(warped(source, matrix, detail.box))[level]
        ours = detail.patterns[level][samples[:, 1], samples[:, 0]]
        motion = _motion(ours, pose.sign * detail.pattern(band, level), points, basis)
        linear = motion[:, :2] / _LEVER
        if np.abs(linear).max() < _MOST_CHANGE:
            offset = motion[:, 2] - linear @ (centre + np.array(detail.box[:2]))
            matrix = matrix @ np.block([[np.eye(2) + linear, offset[:, None]], [0, 0, 1]])
    return pose._replace(matrix=matrix)


def fitted(
    window: np.ndarray, source: np.ndarray, matrix: np.ndarray, inverted: bool, rigid: bool = False
) -> np.ndarray | None:
    """The map from a window, near `matrix`, under which its tones correlate best with a source's
    (Evangelidis and Psarakis, 2008). It needs no fine detail. A `rigid` map is only shifted.

    None if they are too unlike for it to converge.
    """
    around = Box.around(window).grown(_PLAY, _PLAY)
    laid, inside = warped(source, matrix, around), covered(source, matrix, around, FRAME)
    laid, warp = 255 - laid if inverted else laid, shift(_PLAY, _PLAY)[:2].astype(np.float32)
    motion = cv2.MOTION_TRANSLATION if rigid else cv2.MOTION_AFFINE
    try:
        _, warp = cv2.findTransformECC(window, laid, warp, motion, _STOP, inside.view("u1"), 3)
    except cv2.error:
        return None
    if not np.abs(warp[:, :2] - np.eye(2)).max() < _MOST_CHANGE:
        return None
    return np.asarray(matrix @ shift(-_PLAY, -_PLAY) @ np.vstack([warp, (0, 0, 1)]))
