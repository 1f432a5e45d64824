"""Affine maps between two pictures, as 3×3 matrices on (x, y, 1). Pixel centres are integers."""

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


def _from_box(matrix: np.ndarray, box: Box) -> np.ndarray:
    return np.asarray(matrix @ np.array([[1, 0, box.x0], [0, 1, box.y0], [0, 0, 1]]))[:2]


def laid(mask: Mask, matrix: np.ndarray, box: Box) -> Mask:
    """A mask of the picture that `matrix` leads to, on a box of the one that it starts from."""
    size, flags = (box.width, box.height), cv2.WARP_INVERSE_MAP | cv2.INTER_NEAREST
    return cv2.warpAffine(mask.view(np.uint8), _from_box(matrix, box), size, flags=flags) > 0


def covered(source: np.ndarray, matrix: np.ndarray, box: Box) -> Mask:
    """The pixels of a box that `matrix` takes into the source."""
    return laid(np.ones(source.shape[:2], bool), matrix, box)


def warped(source: np.ndarray, matrix: np.ndarray, box: Box) -> np.ndarray:
    """The source as it lies on a box of the other picture. Its edges are repeated beyond it."""
    if (shrink := abs(np.linalg.det(matrix))) > _ALIASES:
        source = blur(source, 0.4 * (shrink - 1) ** 0.5)
    size, flags = (box.width, box.height), cv2.WARP_INVERSE_MAP | cv2.INTER_CUBIC
    return cv2.warpAffine(source, _from_box(matrix, box), size, None, flags, cv2.BORDER_REPLICATE)
