"""Zernike moments of square blocks (Eq. 1–4)."""

import functools
from math import factorial

import numpy as np

ORDER = 5
MOMENTS = tuple((m, n) for m in range(ORDER + 1) for n in range(m % 2, m + 1, 2))


def radial(m: int, n: int, rho: np.ndarray) -> np.ndarray:
    """Eq. 2."""
    total = np.zeros_like(rho)
    for s in range((m - n) // 2 + 1):
        ways = factorial(s) * factorial((m + n) // 2 - s) * factorial((m - n) // 2 - s)
        total += (-1) ** s * factorial(m - s) / ways * rho ** (m - 2 * s)
    return total


@functools.cache
def _basis(side: int) -> np.ndarray:
    """The conjugate of Eq. 1 on the unit disc, with Eq. 4's factor and the area of a pixel."""
    y, x = (2 * np.indices((side, side)).reshape(2, -1) + 1) / side - 1
    rho, theta = np.hypot(x, y), np.arctan2(y, x)
    waves = [(m + 1) / np.pi * radial(m, n, rho) * np.exp(-1j * n * theta) for m, n in MOMENTS]
    return (np.stack(waves, 1) * (rho <= 1)[:, None] * (2 / side) ** 2).astype(np.complex64)


def magnitudes(blocks: np.ndarray) -> np.ndarray:
    """|A_mn| of Eq. 4 for each of `MOMENTS`, from blocks of shape (count, side, side)."""
    side = blocks.shape[-1]
    flat = blocks.reshape(-1, side * side).astype(np.float32)
    return np.abs((flat @ _basis(side).view(np.float32)).view(np.complex64))
