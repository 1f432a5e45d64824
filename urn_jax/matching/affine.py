"""Affine maps between two pictures, as 3×3 matrices on (x, y, 1). Pixel centres are integers."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from urn_jax.core.boxes import Box
from urn_jax.core.images import Mask

# A source with this many pixels to each of ours is blurred before it is sampled, or it aliases.
_ALIASES = 1.5
# In standard deviations. Shorter than OpenCV's own kernel, and so faster.
_KERNEL_RADIUS = 2.5


def transformed(matrix: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Rows of x and y under a map."""
    return np.asarray(points @ matrix[:2, :2].T + matrix[:2, 2])


def distance(a: np.ndarray, b: np.ndarray, points: np.ndarray) -> float:
    """How far apart two maps put some points: the mean over both coordinates, in pixels."""
    return float(np.abs(transformed(a, points) - transformed(b, points)).mean())


def corners(box: Box) -> np.ndarray:
    """Clockwise from the top left, as rows of x and y."""
    return np.array(box)[[[0, 1], [2, 1], [2, 3], [0, 3]]]


def blur(plane: np.ndarray, sigma: float) -> np.ndarray:
    """A Gaussian blur with a short kernel."""
    return cv2.GaussianBlur(plane, (2 * round(_KERNEL_RADIUS * sigma) + 1,) * 2, sigma)


def derivative(plane: np.ndarray, sigma: float, x: int, y: int) -> np.ndarray:
    """Of order `x` across and `y` down, after a blur. A first one is in levels a pixel."""
    return cv2.Sobel(blur(plane, sigma), cv2.CV_32F, x, y, scale=1 / 8)


def _from_box(matrix: np.ndarray, box: Box) -> np.ndarray:
    return np.asarray(matrix @ shift(box.x0, box.y0))[:2]


def laid(mask: Mask, matrix: np.ndarray, box: Box) -> Mask:
    """A mask of the picture that `matrix` leads to, on a box of the one that it starts from."""
    size, flags = (box.width, box.height), cv2.WARP_INVERSE_MAP | cv2.INTER_NEAREST
    return cv2.warpAffine(mask.view(np.uint8), _from_box(matrix, box), size, flags=flags) > 0


def covered(source: np.ndarray, matrix: np.ndarray, box: Box, margin: int = 0) -> Mask:
    """The pixels of a box that `matrix` takes into the source, and `margin` inside its edges."""
    inner = np.ones([side - 2 * margin for side in source.shape[:2]], bool)
    return laid(inner, shift(-margin, -margin) @ matrix, box)


def warped(source: np.ndarray, matrix: np.ndarray, box: Box) -> np.ndarray:
    """The source as it lies on a box of the other picture. Its edges are repeated beyond it."""
    if (shrink := abs(np.linalg.det(matrix))) > _ALIASES:
        source = blur(source, 0.4 * (shrink - 1) ** 0.5)
    size, flags = (box.width, box.height), cv2.WARP_INVERSE_MAP | cv2.INTER_CUBIC
    return cv2.warpAffine(source, _from_box(matrix, box), size, None, flags, cv2.BORDER_REPLICATE)


def bounds(points: np.ndarray) -> Box:
    """The smallest box that holds rows of x and y."""
    return Box(*map(math.floor, points.min(0)), *map(math.ceil, points.max(0)))


def hull(points: np.ndarray, shape: tuple[int, ...], margin: int) -> Mask:
    """The pixels within `margin` of the convex hull of rows of x and y."""
    outline, mask = cv2.convexHull(np.rint(points).astype(np.int32)), np.zeros(shape, np.uint8)
    return cv2.polylines(cv2.fillConvexPoly(mask, outline, 1), [outline], True, 1, 2 * margin) > 0


def shift(x: float, y: float) -> np.ndarray:
    return np.array([[1, 0, x], [0, 1, y], [0, 0, 1.0]])


def onto(box: Box, other: Box) -> np.ndarray:
    """The map that lays one box on another."""
    zoom = np.diag([other.width / box.width, other.height / box.height, 1])
    return shift(other.x0 - 0.5, other.y0 - 0.5) @ zoom @ shift(0.5 - box.x0, 0.5 - box.y0)


class Change(NamedTuple):
    """What was done to a picture to make its copy, in this order.

    Attributes:
        mirrored: Left for right. Upside down is this and a turn of 180°.
        angle: In degrees, anticlockwise, above −180 and up to 180.
        scale: The copy's size over the picture's, in pixels: the root of the ratio of areas.
        stretch: The largest scale in any direction over the smallest.
        inverted: Dark for light.
    """

    mirrored: bool
    angle: float
    scale: float
    stretch: float
    inverted: bool

    @classmethod
    def of(cls, matrix: np.ndarray, inverted: bool) -> "Change":
        mirrored = bool(np.linalg.det(matrix) < 0)
        (a, b), (c, d) = linear = matrix[:2, :2] * (-1 if mirrored else 1, 1)
        most, least = np.linalg.svd(linear, compute_uv=False).tolist()
        angle = round(math.degrees(math.atan2(b - c, a + d)), 1)
        scale, stretch = round((most * least) ** 0.5, 3), round(most / least, 3)
        return cls(mirrored, 180.0 if angle == -180 else angle + 0.0, scale, stretch, inverted)
