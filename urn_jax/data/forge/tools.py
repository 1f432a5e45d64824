"""Small helpers of the forge. A picture is float32 from 0 to 255, grey (H, W) or RGB (H, W, 3)."""

import math
from collections.abc import Sequence
from typing import TypeVar

import cv2
import numpy as np

T = TypeVar("T")
Rng = np.random.Generator
Picture = np.ndarray
Shape = tuple[int, int]


def pick(rng: Rng, options: Sequence[T]) -> T:
    return options[int(rng.integers(len(options)))]


def between(rng: Rng, low: float, high: float) -> int:
    """An integer from `low` to `high`, both included."""
    return int(rng.integers(int(low), max(int(low), int(high)) + 1))


def log_uniform(rng: Rng, low: float, high: float) -> float:
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def blend(under: Picture, over: Picture | float, alpha: np.ndarray) -> Picture:
    return under + (over - under) * (alpha[..., None] if under.ndim == 3 else alpha)


def clouds(rng: Rng, shape: Shape, size: Shape) -> Picture:
    """Smooth noise of about unit deviation, with features of `size` pixels."""
    grid = (shape[0] // size[0] + 2, shape[1] // size[1] + 2)
    coarse = rng.standard_normal(grid, np.float32)
    return cv2.resize(coarse, shape[::-1], interpolation=cv2.INTER_CUBIC)


def background(picture: Picture) -> float:
    """The grey level between the bands, whether they are dark on light or light on dark."""
    values = np.sort(picture[:: 1 + len(picture) // 24, :: 1 + picture.shape[1] // 48], axis=None)
    low, middle, high = values[[len(values) // 4, len(values) // 2, 3 * len(values) // 4]]
    return float(high if middle > 100 else low)
