"""How exactly two runs of lanes have one shape.

Bands of one protein look alike, but differ by several grey levels along their edges. A copy, once
it is aligned and given the other's tones and focus, differs by JPEG's noise alone. So

    shape = −ln e + ½ ln n + ½ i,

where e is that difference in grey levels, n counts the pixels on the flanks of bands, and i is the
nats a pixel that the two share in ∂²/∂x², which is where one band differs from the next.
"""

from typing import NamedTuple

import cv2
import numpy as np

from urn_jax.core.boxes import Box
from urn_jax.matching import affine, alignment
from urn_jax.matching.affine import blur, derivative
from urn_jax.matching.evidence import nats
from urn_jax.matching.lettering import FRAME
from urn_jax.matching.poses import Pose

# The least side of a window, in pixels.
_SMALLEST = 6
# A larger window is compared at a reduced size, which keeps the shapes and bounds the time.
_MOST_PIXELS = 30_000
# The degree of the tone curve, which must follow a change of gamma and the clipping of levels.
_DEGREE = 4
# A flank slopes by this many grey levels a pixel. No difference counts as less than the second.
_FLANK, _LEAST_ERROR = 1, 0.05
_PERFECT = 0.9999


class LaneFit(NamedTuple):
    """`pose` is refined, and its inliers are the corners of the window that was compared."""

    pose: Pose
    shape: float
    flanks: int


def _imitation(target: np.ndarray, model: np.ndarray, inside: np.ndarray) -> np.ndarray:
    """The least-squares fit to `target` of a tone curve of `model`, and of its curvatures, which
    make it sharper or softer."""
    unit = (model - model.mean()) / (model.std() + 1)
    powers = np.cumprod([np.ones_like(unit), *[unit] * _DEGREE], 0)
    terms = np.dstack([*powers, derivative(unit, 0.7, 2, 0), derivative(unit, 0.7, 0, 2)])
    rows = terms[inside].astype(float)
    weights = np.linalg.solve(rows.T @ rows + 1e-4 * np.eye(rows.shape[1]), rows.T @ target[inside])
    return np.where(inside, terms @ weights.astype(np.float32), target)


def _shape(a: np.ndarray, b: np.ndarray, inside: np.ndarray) -> tuple[float, int]:
    """Clipped levels cannot be undone, so each is fitted to the other and the better fit kept."""
    fits = ((target, _imitation(target, model, inside)) for target, model in ((a, b), (b, a)))
    a, b = min(fits, key=lambda fit: (fit[0] - fit[1]).std() / (fit[0].std() + 1e-3))
    error = blur(a - b, 1)[inside].std() + _LEAST_ERROR
    flanks = int((np.abs(derivative(a, 1, 1, 0))[inside] > _FLANK).sum())
    x, y = (derivative(plane, 1.2, 2, 0)[inside] for plane in (a, b))
    shared = nats(x @ y / np.sqrt((x @ x) * (y @ y) + 1e-9), _PERFECT)
    return float(-np.log(error) + 0.5 * np.log1p(flanks) + 0.5 * shared), flanks


def compare(a: np.ndarray, b: np.ndarray, pose: Pose) -> LaneFit | None:
    """Two grey blots, in the window of `a` around a pose's inliers. None if they do not align.

    They are compared at the lower of their two resolutions.
    """
    reach = affine.transformed(np.linalg.inv(pose.matrix), affine.corners(Box.around(b)))
    box = affine.bounds(pose.inliers) & affine.bounds(reach) & Box.around(a).grown(-FRAME, -FRAME)
    if min(box.width, box.height, min(b.shape) - 2 * FRAME) < _SMALLEST:
        return None
    zoom = min(1, abs(np.linalg.det(pose.matrix)), _MOST_PIXELS / box.area) ** 0.5
    small = Box(0, 0, round(zoom * box.width), round(zoom * box.height))
    if min(small.width, small.height) < _SMALLEST:
        return None
    window = cv2.resize(box.of(a), small[2:], interpolation=cv2.INTER_AREA)
    to_a = affine.onto(small, box)
    matrix = alignment.fitted(window, b, pose.matrix @ to_a, pose.inverted)
    if matrix is None or (inside := affine.covered(b, matrix, small, FRAME)).mean() < 0.5:
        return None
    pose = pose._replace(matrix=matrix @ np.linalg.inv(to_a), inliers=affine.corners(box))
    return LaneFit(pose, *_shape(window, affine.warped(b, matrix, small), inside))
