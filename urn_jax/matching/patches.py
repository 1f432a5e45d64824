"""The patch in which two aligned pictures differ by no more than compression does.

Two cells, wells or bands can have one outline, but they differ wherever there is texture. So each
pixel's difference d is explained in two ways: as N(0, s²) if it is a copy, with JPEG's noise s, and
as N(0, s² + t²) if it only looks alike. The texture t is mostly the slope in the direction in which
the picture changes least, so a blank favours neither, and a plain edge counts for little.
`exact` is the logarithm of the ratio of the two likelihoods, summed over the rectangle where it is
greatest.
"""

from typing import NamedTuple

import cv2
import numpy as np

from urn_jax.core.boxes import Box
from urn_jax.core.images import Mask
from urn_jax.matching import affine
from urn_jax.matching.affine import blur
from urn_jax.matching.poses import Pose

# In pixels: how far a patch may reach beyond the matched points, and the side of the smallest.
_REACH, _SMALLEST = 32, 9
# Grey levels of noise that JPEG 95 and JPEG 75 leave in a blank. It doubles on a slope of 12.
_NOISES, _STEEP = (0.27, 0.55), 12
# Look-alikes differ by so many times the least slope, less JPEG's ripple in a blank, and by no more
# than so many grey levels. All were fitted to planted clones.
_UNLIKENESS, _RIPPLE, _MOST_UNLIKE = 2.6, 0.55, 8
# Grey levels that a blank spans.
_FLAT = 1
# One pixel counts for at most so many nats against a patch, or a speck would split it.
_WORST = 4
# A forger matches a patch's brightness and contrast to its host, within this factor.
_MOST_GAIN = 2
# A patch that covers more than this share of its own image is a symmetry or a period.
_OVERLAP = 0.25
# Dishes, animals and bands are nearly symmetric, so a flipped clone counts for this much.
_SYMMETRY = 0.5
# A clone counts in full if its squared error is so many times less than at a rival place. The
# best few rivals are passed over, as they may be further clones. No error is less than the third.
_DISTINCT, _FURTHER_CLONES, _LEAST_ERROR = 12, 2, 0.3
# Under this many nats, a patch is not worth the search for rivals.
_NEGLIGIBLE = 50


class Patch(NamedTuple):
    exact: float
    box: Box


def _best_span(values: np.ndarray) -> tuple[int, int, float]:
    """The start, stop and sum of the run with the greatest sum."""
    sums = np.concatenate([[0], values.cumsum()])
    stop = int((sums - np.minimum.accumulate(sums)).argmax())
    start = int(sums[: stop + 1].argmin())
    return start, stop, float(sums[stop] - sums[start])


def _best_box(values: np.ndarray, seed: Box) -> Patch:
    """From the best spot in `seed`: by turns the best columns for its rows, and the reverse."""
    y = seed.y0 + int(seed.of(cv2.blur(values, (_SMALLEST, _SMALLEST))).max(1).argmax())
    top, bottom = max(y - _SMALLEST // 3, 0), y + _SMALLEST // 3 + 1
    for _ in range(2):
        left, right, _ = _best_span(values[top:bottom].sum(0))
        top, bottom, total = _best_span(values[:, left:right].sum(1))
    box = Box(left, top, right, bottom)
    return Patch(total if box.area >= _SMALLEST**2 else 0, box)


def _slopes(grey: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The least and the greatest slope: the roots of the structure tensor's eigenvalues."""
    dx, dy = (affine.derivative(grey, 0.8, *order) for order in ((1, 0), (0, 1)))
    xx, yy, xy = (blur(product, 2) for product in (dx * dx, dy * dy, dx * dy))
    middle, half_gap = (xx + yy) / 2, cv2.magnitude((xx - yy) / 2, xy)
    return np.sqrt((middle - half_gap).clip(0)), np.sqrt(middle + half_gap)


def correlation(a: np.ndarray, b: np.ndarray, pose: Pose, box: Box) -> float:
    """Of the tones in a box of `a`, under a pose."""
    ours, theirs = (blur(plane, 1) for plane in (box.of(a), affine.warped(b, pose.matrix, box)))
    return float(pose.sign * cv2.matchTemplate(ours, theirs, cv2.TM_CCOEFF_NORMED)[0, 0])


def _distinctness(grey: np.ndarray, box: Box, matrix: np.ndarray) -> float:
    """From 0 to 1: how much better a patch fits its clone than other places in the picture.

    One dot or plain edge fits many.
    """
    soft = blur(grey - grey.mean(), 1)
    own = np.square(box.of(soft) - affine.warped(soft, matrix, box)).mean()
    errors = cv2.matchTemplate(soft, box.of(soft), cv2.TM_SQDIFF) / box.area

    def pass_over(x: int, y: int) -> None:
        near = Box(x, y, x, y).grown(box.width // 2 + 1, box.height // 2 + 1)
        (near & Box.around(errors)).of(errors)[:] = np.inf

    pass_over(*box[:2])
    pass_over(*affine.bounds(affine.transformed(matrix, affine.corners(box)))[:2])
    for _ in range(_FURTHER_CLONES):
        pass_over(*divmod(int(errors.argmin()), errors.shape[1])[::-1])
    return min(float((errors.min() + _LEAST_ERROR) / (own + _LEAST_ERROR)) / _DISTINCT, 1)


def best_patch(
    a: np.ndarray, b: np.ndarray, pose: Pose, usable: tuple[Mask, Mask], edges: float
) -> Patch:
    """In grey `a`, around a pose's inliers, on the pixels that are `usable` in both pictures.

    Look-alikes differ by `edges` times the greatest slope, besides their texture.
    """
    box = affine.bounds(pose.inliers).grown(_REACH, _REACH) & Box.around(a)
    seed = affine.bounds(pose.inliers - box[:2]).grown(4, 4) & Box(0, 0, box.width, box.height)
    ours, theirs = box.of(a), affine.warped(255 - b if pose.inverted else b, pose.matrix, box)
    counted = box.of(usable[0]) & affine.laid(usable[1], pose.matrix, box)
    if a is b:  # Near the axis of a mirroring, a picture is compared with itself.
        places = np.mgrid[box.x0 : box.x1, box.y0 : box.y1].T
        moves = np.abs(affine.transformed(pose.matrix, places) - places)
        counted &= np.maximum(moves[..., 0], moves[..., 1]) >= _SMALLEST
    x, y = (seed.of(plane)[seed.of(counted)] for plane in (theirs, ours))
    if len(x) < _SMALLEST**2 / 4:
        return Patch(0, box)
    gain = np.clip((y.std() + 1) / (x.std() + 1), 1 / _MOST_GAIN, _MOST_GAIN)
    least, most = _slopes((ours + theirs) / 2)
    unlike, found = (_UNLIKENESS * least + edges * most - _RIPPLE).clip(0, _MOST_UNLIKE) ** 2, []
    # Slopes are blurred, and so spill into a blank beside a label or a bright cell.
    unlike *= cv2.morphologyEx(ours + theirs, cv2.MORPH_GRADIENT, np.ones((3, 3))) > 2 * _FLAT
    for toned in (theirs, (theirs - x.mean()) * gain + y.mean()):
        error = blur(blur(ours - toned, 1) ** 2, 1)
        for noise in _NOISES:
            copy = (noise * (1 + np.minimum(most / _STEEP, 1))) ** 2
            ratio = np.log1p(unlike / copy) - error * (1 / copy - 1 / (copy + unlike))
            found.append(_best_box((ratio / 2).clip(-_WORST) * counted, seed))
    exact, best = max(found)
    best = best.within(box)
    image = affine.bounds(affine.transformed(pose.matrix, affine.corners(best)))
    if a is b and (best & image).area > _OVERLAP * best.area:
        return Patch(0, best)
    if a is b and np.diag(pose.matrix).min() < 0:
        exact *= _SYMMETRY
    if a is b and exact > _NEGLIGIBLE:
        exact *= _distinctness(a, best, pose.matrix)
    # A pixel of an enlarged source is not a sample of its own.
    return Patch(exact * min(abs(float(np.linalg.det(pose.matrix))), 1), best)
