"""How well a window of a blot lies on a source that is only moved, resized and toned.

Bent and sheared at will, one band fits most others. A forger seldom does that, but often clips the
levels. So the tone curve is free and the map is not, and both are fitted at once by Gauss-Newton
steps. `snugness` is ½ ln(variance of the window / variance that is left).
"""

import cv2
import numpy as np

from urn_jax.core.boxes import Box
from urn_jax.core.images import Mask
from urn_jax.matching import affine
from urn_jax.matching.lettering import FRAME
from urn_jax.matching.poses import Pose

# A window's most length in heights, and its least side in pixels.
_LONGEST, _SHORTEST = 5, 8
# A window has the rows and columns that hold this share of the region's fullest.
_FILLED = 0.6
# Next to its host, this share of a region may be blended with the host, or be the host.
_SEAM = 0.2
# A window is compared at about so many pixels, and not at all under this side.
_PIXELS, _SMALLEST = 900, 4
# The tone curve is a broken line through so many points.
_KNOTS, _STEPS = 7, 4
# The most that one step moves the window's edge, in its pixels.
_STRIDE = 1.5
# The variance in grey levels that noise leaves anyway, and what a window beyond its source loses.
_NOISE, _BEYOND = 0.5, 0.5


def windows(region: Mask) -> list[Box]:
    """Rectangles within a region, short enough that a small error of scale does not matter."""
    rows, columns = (np.flatnonzero(p > _FILLED * p.max()) for p in (region.sum(1), region.sum(0)))
    box = Box(int(columns[0]), int(rows[0]), int(columns[-1]) + 1, int(rows[-1]) + 1)
    if region.all():  # A splice may cut the picture anywhere, but leaves one end whole.
        length = min(box.width // 2, _LONGEST * box.height)
        found = [box.span(1, 0, length), box.span(1, box.width - length, box.width)]
    else:
        spare = max((box.width - _LONGEST * box.height) // 2, FRAME)
        seam = max(round(_SEAM * box.width), spare)
        left, right = (seam if cut else spare for cut in (box.x0 > 0, box.x1 < region.shape[1]))
        found = [box.span(1, left, box.width - right)]
    return [window for window in found if min(window.width, window.height) >= _SHORTEST]


def snugness(a: np.ndarray, b: np.ndarray, pose: Pose) -> tuple[Pose, float]:
    """For the box of grey `a` around a pose's inliers: the fitted pose, and its `snugness`."""
    box = affine.bounds(pose.inliers) & Box.around(a)
    zoom = min(_PIXELS / max(box.area, 1), 1) ** 0.5
    small = Box(0, 0, round(zoom * box.width), round(zoom * box.height))
    if min(small.width, small.height) < _SMALLEST:
        return pose, 0
    to_a = affine.onto(small, box)
    reach = affine.bounds(affine.transformed(pose.matrix, affine.corners(box)))
    reach = reach.grown(reach.width // 4 + 2, reach.height // 4 + 2) & Box.around(b)
    if not reach.area:
        return pose, 0
    # The source is reduced once, to about the window's resolution.
    shrink = min(zoom / abs(np.linalg.det(pose.matrix)) ** 0.5, 1)
    size = max(round(shrink * reach.width), 1), max(round(shrink * reach.height), 1)
    source = cv2.resize(reach.of(b), size, interpolation=cv2.INTER_AREA)
    to_b = affine.onto(Box.around(source), reach)
    window = cv2.resize(box.of(a), small[2:], interpolation=cv2.INTER_AREA)
    matrix, left = _fitted(
        affine.blur(window, 0.6), source, np.linalg.inv(to_b) @ pose.matrix @ to_a
    )
    inside = affine.covered(source, matrix, small).mean()
    gain = 0.5 * np.log((window.var() + _NOISE) / (left + _NOISE)) - _BEYOND * (1 - inside)
    return pose._replace(matrix=to_b @ matrix @ np.linalg.inv(to_a)), max(float(gain), 0)


def _fitted(window: np.ndarray, source: np.ndarray, matrix: np.ndarray) -> tuple[np.ndarray, float]:
    """The best map from the window to the source near `matrix`, and the variance that it leaves."""
    box, target = Box.around(window), window.ravel()
    centre, radius = (np.array(box[2:]) - 1) / 2, max(box[2:]) / 2
    y, x = (np.indices(window.shape).reshape(2, -1) - centre[::-1, None]) / radius
    best = matrix, np.inf
    for _ in range(_STEPS):
        laid = affine.blur(affine.warped(source, matrix, box), 0.6)
        levels = (laid.ravel() - laid.min()) * ((_KNOTS - 1) / (np.ptp(laid) + 1e-3))
        hats = (1 - np.abs(levels - np.arange(_KNOTS)[:, None])).clip(0)
        toned = _solved(hats, target) @ hats
        if (left := float(np.var(target - toned))) >= best[1]:
            break
        best = matrix, left
        dy, dx = (slope.ravel() for slope in np.gradient(toned.reshape(window.shape)))
        step = _solved(np.vstack([dx, dy, dx * x + dy * y, hats]), target)[:3]
        across, down, growth = step * min(_STRIDE / (np.abs(step).max() + 1e-6), 1)
        scale = np.diag([1 + growth / radius, 1 + growth / radius, 1])
        matrix = matrix @ affine.shift(across, down)
        matrix = matrix @ affine.shift(*centre) @ scale @ affine.shift(*-centre)
    return best


def _solved(terms: np.ndarray, target: np.ndarray) -> np.ndarray:
    """The weights of rows of terms that fit a target in least squares."""
    return np.asarray(np.linalg.solve(terms @ terms.T + 1e-3 * np.eye(len(terms)), terms @ target))
