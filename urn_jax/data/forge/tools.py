"""Small helpers that every step of the forge uses."""

import math
from collections.abc import Mapping, Sequence
from typing import TypeVar

import cv2
import numpy as np

T = TypeVar("T")
Rng = np.random.Generator
Tones = np.ndarray
"""A picture as float32 from 0 to 255: grey (height, width), or RGB (height, width, 3)."""
Shape = tuple[int, int]
Point = tuple[int, int]
"""A row and a column."""

DARK = 100
"""A background below this grey level is a gel's or a fluorescent blot's, with light bands."""
NEIGHBOURS = np.ones((3, 3), np.uint8)


def chance(rng: Rng, probability: float) -> bool:
    return rng.random() < probability


def pick(rng: Rng, options: Sequence[T]) -> T:
    return options[int(rng.integers(len(options)))]


def weighted(rng: Rng, odds: Mapping[T, float]) -> T:
    """A key, with a probability in proportion to its value."""
    totals = np.cumsum(list(odds.values()))
    return list(odds)[int(totals.searchsorted(rng.random() * totals[-1]))]


def between(rng: Rng, low: float, high: float) -> int:
    """An integer from `low` to `high`, both included; `low` if there is none."""
    return int(rng.integers(int(low), max(int(low), int(high)) + 1))


def log_uniform(rng: Rng, low: float, high: float) -> float:
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def anywhere(rng: Rng, picture: Tones) -> Point:
    return between(rng, 0, picture.shape[0] - 1), between(rng, 0, picture.shape[1] - 1)


def blank(picture: Tones) -> np.ndarray:
    """Zeros to draw on, one for each pixel."""
    return np.zeros(picture.shape[:2], np.uint8)


def padded(picture: np.ndarray, widths: np.ndarray, colour: int | None = None) -> np.ndarray:
    """By ((top, bottom), (left, right)) pixels of a colour, or else of the picture's own edge."""
    top, bottom, left, right = widths.ravel().tolist()
    kind = cv2.BORDER_REPLICATE if colour is None else cv2.BORDER_CONSTANT
    return cv2.copyMakeBorder(picture, top, bottom, left, right, kind, value=[colour or 0] * 3)


def blend(under: Tones, over: Tones | float, alpha: np.ndarray) -> Tones:
    return under + (over - under) * (alpha[..., None] if under.ndim == 3 else alpha)


def grain(rng: Rng, picture: Tones, deviation: float) -> Tones:
    return picture + np.float32(deviation) * rng.standard_normal(picture.shape, np.float32)


def clouds(rng: Rng, shape: Shape, size: Shape) -> Tones:
    """Smooth noise of about unit deviation, with features of `size` pixels."""
    grid = (shape[0] // size[0] + 2, shape[1] // size[1] + 2)
    coarse = rng.standard_normal(grid, np.float32)
    return cv2.resize(coarse, shape[::-1], interpolation=cv2.INTER_CUBIC)


def background(picture: Tones) -> float:
    """The grey level between the bands, whether they are dark on light or light on dark."""
    values = np.sort(picture[:: 1 + len(picture) // 24, :: 1 + picture.shape[1] // 48], axis=None)
    low, middle, high = values[[len(values) // 4, len(values) // 2, 3 * len(values) // 4]]
    return float(high if middle > DARK else low)


def ink(picture: Tones) -> np.ndarray:
    """How far each pixel is from the background."""
    distance = np.abs(picture - np.float32(background(picture)))
    return distance.mean(-1) if distance.ndim == 3 else distance


def outline(labels: np.ndarray) -> np.ndarray:
    """1 on the two pixels either side of each change of label."""
    return (cv2.morphologyEx(labels, cv2.MORPH_GRADIENT, NEIGHBOURS) > 0).view(np.uint8)


def moved(
    picture: np.ndarray, start: Point, end: Point, shape: Shape, linear: np.ndarray | None = None
) -> Tones:
    """A window of `shape` on `picture`, which shows the point `start` at `end`.

    `linear` is a 2×2 matrix on (x, y) that turns, stretches or mirrors it about that point.
    """
    linear = np.eye(2) if linear is None else linear
    matrix = np.column_stack([linear, end[::-1] - linear @ start[::-1]])
    window = cv2.warpAffine(picture, matrix, shape[::-1], borderMode=cv2.BORDER_REFLECT)
    return window.astype(np.float32)
