"""From the author's panel to the published one. Nothing here knows the label."""

import cv2
import numpy as np
from PIL import Image

from urn_jax.core.images import Pixels
from urn_jax.core.planes import smooth
from urn_jax.data import degradations
from urn_jax.data.degradations import to_uint8
from urn_jax.data.forge.tools import Rng, Shape, Tones, between, chance, log_uniform, padded, pick

_SMOOTHING = (Image.Resampling.BILINEAR, Image.Resampling.BICUBIC, Image.Resampling.LANCZOS)
_ALIASING = (cv2.INTER_LINEAR, cv2.INTER_CUBIC, cv2.INTER_AREA, cv2.INTER_LANCZOS4)
_BLOCK = 8  # The side of JPEG's blocks.
_IN_A_FIGURE = 0.3
# A figure is often a JPEG before it is scaled: by the publisher, or by `Detector`'s own views.
_COMPRESSED_BEFORE_SCALING = 0.22


def resample(rng: Rng, image: np.ndarray, shape: Shape) -> np.ndarray:
    """Resizes a uint8 image with any of the kernels in use, anti-aliased or not."""
    size, kind = shape[::-1], rng.random()
    if kind < 0.5:
        return np.asarray(Image.fromarray(image).resize(size, pick(rng, _SMOOTHING)))
    kernel = cv2.INTER_NEAREST_EXACT if kind > 0.95 else pick(rng, _ALIASING)
    return cv2.resize(image, size, interpolation=kernel)


def compress(rng: Rng, image: np.ndarray) -> tuple[np.ndarray, int]:
    """JPEG as for a panel that is later cut from a figure, and the quality that it had.

    The block grid starts anywhere. A frame or the page, if it was compressed with the panel,
    leaves ripples and block edges along the panel's sides.
    """
    quality = between(rng, 25, 60) if chance(rng, 0.15) else between(rng, 60, 98)
    offset = (between(rng, 0, 7), between(rng, 0, 7)) if chance(rng, 0.6) else (0, 0)
    if not chance(rng, _IN_A_FIGURE):
        return degradations.jpeg(image, quality, offset), quality
    rule = between(rng, 0, 3)
    for width, colour in ((rule, 0), (_BLOCK - rule, 255)):
        image = padded(image, np.full((2, 2), width), colour)
    image = degradations.jpeg(image, quality, offset)[_BLOCK:-_BLOCK, _BLOCK:-_BLOCK]
    return np.ascontiguousarray(image), quality


def _levels(rng: Rng, image: np.ndarray) -> np.ndarray:
    curve = np.linspace(0, 1, 256)
    if chance(rng, 0.5):
        curve = curve ** log_uniform(rng, 0.6, 1.7)
        curve = (curve - 0.6) * log_uniform(rng, 0.65, 1.35) + rng.normal(0.58, 0.05)
    if chance(rng, 0.15):
        curve = 1 - curve
    return cv2.LUT(image, to_uint8(255 * curve))


def _tint(rng: Rng, grey: np.ndarray) -> np.ndarray:
    """A stain or a colour cast, which maps each grey level to a colour."""
    powers = np.exp(rng.normal(0, pick(rng, (0.05, 0.15, 0.5)), 3))
    return to_uint8(255 * np.linspace(0, 1, 256)[:, None] ** powers)[grey]


def as_rgb(image: np.ndarray) -> Pixels:
    return cv2.cvtColor(image, cv2.COLOR_GRAY2RGB) if image.ndim == 2 else image


def publish(rng: Rng, picture: Tones, shape: Shape) -> tuple[Pixels, int | None]:
    """The published image of `shape`, and its lowest JPEG quality if it was ever a JPEG."""
    image, qualities = _levels(rng, to_uint8(picture)), []
    if chance(rng, _COMPRESSED_BEFORE_SCALING):
        image, quality = compress(rng, image)
        qualities.append(quality)
    if image.shape[:2] != shape:
        image = resample(rng, image, shape)
    if (focus := rng.random()) < 0.15:
        soft = smooth(image.astype(np.float32), rng.uniform(0.4, 1.0))
        image = to_uint8(soft if focus < 0.08 else image + rng.uniform(0.4, 1.5) * (image - soft))
    if chance(rng, 0.2):
        image = degradations.noise(image, log_uniform(rng, 0.5, 4), rng)
    if image.ndim == 2 and chance(rng, 0.15):
        image = _tint(rng, image)
    for _ in range(pick(rng, (0, 0, 1, 1, 1, 1, 1, 1, 2))):
        image, quality = compress(rng, image)
        qualities.append(quality)
    return as_rgb(image), min(qualities, default=None)
