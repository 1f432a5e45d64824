"""A region of a picture, split into fine and coarse detail."""

import cv2
import numpy as np

from urn_jax.core.boxes import Box
from urn_jax.core.images import Mask, Pixels
from urn_jax.matching.affine import blur

FINE, COARSE = 0, 1

# The blurs that bound the two bands. Below the first is JPEG's noise, and above the last, shading.
_SIGMAS = (0.7, 1.8, 4.0)
# For each band, the variance in grey levels below which contrast is not raised any further.
_NOISE_FLOORS = (1.0, 0.5)
# A pasted region's rim is blended with its host, and is left out while this much then remains.
_RIMS, _LEAST_CORE = (5, 3), 0.4


def grey_of(pixels: Pixels) -> np.ndarray:
    return cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY).astype(np.float32)


def core_of(region: Mask) -> Mask:
    """A region without its rim, or without as much of that as leaves enough of it."""
    for side in _RIMS:
        disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (side, side))
        if (core := cv2.erode(region.view(np.uint8), disc) > 0).sum() > _LEAST_CORE * region.sum():
            return core
    return region


class Detail:
    """Every plane covers `box`, the bounds of the region in a picture of `shape`."""

    def __init__(self, pixels: Pixels, region: Mask) -> None:
        region = core_of(region)
        self.box, self.shape = Box.bounding(region), region.shape
        self.colour, self.region = self.box.of(pixels), self.box.of(region)
        self.grey, self.weight = grey_of(self.colour), self.region.astype(np.float32)
        self._reach: dict[float, np.ndarray] = {}
        self.bands = self.split(self.grey)
        self.patterns = [self.pattern(band, level) for level, band in enumerate(self.bands)]

    def mean(self, plane: np.ndarray, sigma: float) -> np.ndarray:
        """A Gaussian mean that takes nothing from outside the region: G(w·plane) / G(w)."""
        if sigma not in self._reach:
            self._reach[sigma] = blur(self.weight, sigma) + 1e-4
        return np.asarray(blur(plane * self.weight, sigma) / self._reach[sigma])

    def split(self, grey: np.ndarray) -> list[np.ndarray]:
        """The `FINE` and `COARSE` bands of a plane, as differences of Gaussians."""
        sharp, soft, softer = (self.mean(grey, sigma) for sigma in _SIGMAS)
        return [sharp - soft, soft - softer]

    def pattern(self, band: np.ndarray, level: int) -> np.ndarray:
        """A band with its local contrast evened out, so that faint parts count in an alignment."""
        variance = self.mean(band * band, _SIGMAS[-1])
        return np.asarray(band / np.sqrt(variance + _NOISE_FLOORS[level]))
