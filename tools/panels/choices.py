"""Small random choices that the composer's files share."""

import cv2
import numpy as np

from urn_jax.core.images import Pixels
from urn_jax.data.forge.tools import Rng, between, pick

Colour = tuple[int, ...]
BLACK, WHITE = (0, 0, 0), (255, 255, 255)


def any_colour(rng: Rng, low: int = 0, high: int = 255) -> Colour:
    return tuple(rng.integers(low, high + 1, 3).tolist())


def any_grey(rng: Rng, low: int = 0, high: int = 255) -> Colour:
    return (between(rng, low, high),) * 3


def near(rng: Rng, colours: list[Colour], spread: float) -> Colour:
    """One of `colours`, a little changed."""
    return tuple(np.clip(rng.normal(pick(rng, colours), spread), 0, 255).astype(int).tolist())


def resized(pixels: np.ndarray, width: int, height: int) -> np.ndarray:
    """Halved by area for as long as that fits, which is far quicker than any other ratio."""
    width, height = max(width, 1), max(height, 1)
    while pixels.shape[1] >= 2 * width and len(pixels) >= 2 * height:
        pixels = cv2.resize(pixels, (pixels.shape[1] // 2, len(pixels) // 2))
    return cv2.resize(pixels, (width, height))


def window(rng: Rng, pixels: Pixels, width: float, height: float) -> Pixels:
    """A part of this size, or as much as there is, from anywhere in a picture."""
    width, height = max(round(width), 2), max(round(height), 2)
    x, y = between(rng, 0, pixels.shape[1] - width), between(rng, 0, len(pixels) - height)
    return pixels[y : y + height, x : x + width]
