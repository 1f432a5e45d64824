"""Scaling and smoothing of pictures on the host, whether grey, colour or maps."""

import cv2
import numpy as np


def scaled(array: np.ndarray, scale: float, least: int = 1) -> np.ndarray:
    """By area when it shrinks, so nothing aliases. No side ends up shorter than `least`."""
    size = [max(least, round(side * scale)) for side in array.shape[1::-1]]
    return cv2.resize(array, size, interpolation=cv2.INTER_CUBIC if scale > 1 else cv2.INTER_AREA)


def shrunk(array: np.ndarray, side: int) -> np.ndarray:
    """`array` itself, unless its longer side is over `side`."""
    scale = side / max(array.shape[:2])
    return scaled(array, scale) if scale < 1 else array


def smooth(array: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(array, (0, 0), sigma)
