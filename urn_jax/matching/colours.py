"""How well two aligned pictures agree once each may be given other colours.

Moving a stain to another channel changes a picture's greys, and JPEG then keeps less of its fine
detail. What is left is coarse detail in some mixture of the channels, so the measure is the first
canonical correlation of that: the greatest that any mixture of one has with any of the other.
"""

import numpy as np

from urn_jax.core.boxes import Box
from urn_jax.core.images import Mask, Pixels
from urn_jax.core.planes import shrunk
from urn_jax.matching import affine

# Pictures are compared at no more than this size, between blurs that leave out JPEG's coarse
# colour and the shading.
_SIDE, _SIGMAS = 200, (1.3, 4.0)
# Grey levels. A mixture with less contrast is noise, and one bright spot counts for no more than
# so many times the usual contrast.
_NOISE, _BRIGHTEST = 0.5, 2
# Fewer pixels than this correlate by chance.
_FEWEST_PIXELS = 1000


def _whitened(pixels: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """Rows of coarse detail where there is weight, in three uncorrelated mixtures of variance 1."""
    planes = shrunk(pixels.astype(np.float32), _SIDE) * weight[..., None]
    soft, softer = (
        affine.blur(planes, sigma) / (affine.blur(weight, sigma)[..., None] + 1e-4)
        for sigma in _SIGMAS
    )
    rows = (soft - softer)[weight > 0]
    energy = np.square(rows).sum(1, keepdims=True)
    rows = rows / np.sqrt(1 + energy / (_BRIGHTEST**2 * energy.mean() + 1e-6))
    variances, axes = np.linalg.eigh(rows.T @ rows / len(rows))
    return np.asarray(rows @ axes / np.sqrt(variances + _NOISE**2))


def resemblance(a: Pixels, b: Pixels, matrix: np.ndarray, usable: tuple[Mask, Mask]) -> float:
    """From 0 to 1, under a map from `a` to `b`, on the pixels that are `usable` in both."""
    box = Box.around(a)
    both = (usable[0] & affine.laid(usable[1], matrix, box)).astype(np.float32)
    weight = (shrunk(both, _SIDE) > 0.99).astype(np.float32)
    if weight.sum() < _FEWEST_PIXELS:
        return 0
    ours, theirs = (_whitened(pixels, weight) for pixels in (a, affine.warped(b, matrix, box)))
    return float(np.linalg.norm(ours.T @ theirs / len(ours), 2))
