"""Descriptors for a field of sparse dots, each of which looks like any other.

A dot and a near neighbour set a frame, and SIFT's descriptor in it holds the pattern around them.
"""

import cv2
import numpy as np

from urn_jax.core.images import Mask
from urn_jax.core.planes import shrunk
from urn_jax.matching.affine import blur
from urn_jax.matching.descriptors import Features

# A field is sparse if under this share of it is bright: above this share of its brightest dots.
_SPARSE, _BRIGHT = 0.1, 0.25
# Dots are described at this size, blurred by this σ, where each is a blob of a few pixels.
_SIDE, _SIGMA = 128, 1.2
# The brightest are used, each with so many neighbours, since a crop may lose one.
_MOST_DOTS, _NEIGHBOURS = 80, 2
# A frame's size over the distance to the neighbour. The descriptor spans six sizes.
_SIZE = 0.7


def constellations(grey: np.ndarray, allowed: Mask) -> Features:
    """None are found unless the picture is light dots on a dark ground."""
    small = shrunk(grey, _SIDE)
    inside = shrunk(allowed.astype(np.float32), _SIDE) > 0.5
    height = blur(small - np.median(small), _SIGMA).clip(0)
    height /= height[inside].max(initial=1)
    peaks = (height == cv2.dilate(height, np.ones((5, 5)))) & (height > _BRIGHT) & inside
    if (height > _BRIGHT).mean() > _SPARSE or peaks.sum() <= _NEIGHBOURS + 1:
        return Features(np.zeros((0, 4), np.float32), np.zeros((0, 128), np.float32))
    y, x = np.nonzero(peaks)
    dots = (x + 1j * y)[np.argsort(-height[peaks], kind="stable")[:_MOST_DOTS]]
    nearest = np.argsort(np.abs(dots - dots[:, None]), kind="stable")[:, 1 : _NEIGHBOURS + 1]
    steps, dots = (dots[nearest] - dots[:, None]).ravel(), dots.repeat(_NEIGHBOURS)
    points = np.c_[dots.real, dots.imag, _SIZE * np.abs(steps), np.angle(steps) % (2 * np.pi)]
    frames = [cv2.KeyPoint(x, y, size, np.degrees(angle)) for x, y, size, angle in points]
    _, vectors = cv2.SIFT.create().compute((255 * height.clip(0, 1)).astype(np.uint8), frames)
    zoom = np.divide(grey.shape, small.shape)[::-1]
    points[:, :2], points[:, 2] = (points[:, :2] + 0.5) * zoom - 0.5, points[:, 2] * zoom[0]
    vectors = np.sqrt(vectors / (vectors.sum(1, keepdims=True) + 1e-6))
    return Features(points.astype(np.float32), vectors)
