"""Local descriptors of a picture: SIFT, Zernike moments, and plain patches."""

import math
from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from urn_jax.core.images import Mask, Pixels
from urn_jax.core.planes import scaled
from urn_jax.matching import zernike as moments

BLOCK = 16
INDEX_STRIDE = 8
MAX_KEYPOINTS = 1500
WORKING_PIXELS = 200_000
WORKING_SIDE = 2000


class Features(NamedTuple):
    """`points` has rows of x, y, size in pixels, and angle in radians."""

    points: np.ndarray
    vectors: np.ndarray


def working_copy(pixels: Pixels) -> Pixels:
    """Large pictures are matched at a reduced size."""
    height, width = pixels.shape[:2]
    scale = min((WORKING_PIXELS / (height * width)) ** 0.5, WORKING_SIDE / max(height, width))
    return scaled(pixels, scale) if scale < 1 else np.ascontiguousarray(pixels)


def sift(pixels: Pixels, region: Mask | None = None, limit: int = MAX_KEYPOINTS) -> Features:
    """RootSIFT, with a low contrast threshold because pasted regions are often faint."""
    grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    extractor = cv2.SIFT.create(limit if region is None else 0, 3, 0.006, 14, 1.6, True)
    found, vectors = extractor.detectAndCompute(grey, None if region is None else region.view("u1"))
    if not found:
        return Features(np.zeros((0, 4), np.float32), np.zeros((0, 128), np.float32))
    rows = np.array([(*k.pt, k.size, math.radians(k.angle), k.response) for k in found], np.float32)
    kept = np.argsort(-rows[:, 4], kind="stable")[:limit]
    return Features(rows[kept, :4], np.sqrt(vectors / (vectors.sum(1, keepdims=True) + 1e-6))[kept])


def _grid(shape: tuple[int, ...], region: Mask | None, limit: int | None) -> np.ndarray:
    """Top left corners (y, x) of blocks.

    The index has a sparse grid. A query has up to `limit`, at all offsets from that grid.
    """
    rows, columns = max(shape[0] - BLOCK + 1, 0), max(shape[1] - BLOCK + 1, 0)
    if limit is None:
        first = (rows - 1) % INDEX_STRIDE // 2, (columns - 1) % INDEX_STRIDE // 2
        grid = np.mgrid[first[0] : rows : INDEX_STRIDE, first[1] : columns : INDEX_STRIDE]
        return grid.reshape(2, -1)
    allowed = np.ones((rows, columns), bool)
    if region is not None and allowed.size:
        share = cv2.blur(region.astype(np.float32), (BLOCK, BLOCK), anchor=(0, 0))[:rows, :columns]
        allowed = share > max(0.92 * share.max(), 0.5)
    corners = np.flatnonzero(allowed)
    if len(corners) > limit:
        corners = np.random.default_rng(0).choice(corners, limit, replace=False)
    return np.stack(np.divmod(corners, max(columns, 1)))


def _blocks(planes: np.ndarray, corners: np.ndarray, step: int = 1) -> np.ndarray:
    if not corners.size:
        return np.zeros((0, *planes.shape[2:], BLOCK // step, BLOCK // step), planes.dtype)
    windows = sliding_window_view(planes, (BLOCK, BLOCK), axis=(0, 1))
    return windows[..., ::step, ::step][corners[0], corners[1]]


def _centres(corners: np.ndarray) -> np.ndarray:
    y, x = corners + (BLOCK - 1) / 2
    return np.stack([x, y, np.full_like(x, BLOCK), 0 * x], 1).astype(np.float32)


def zernike(pixels: Pixels, region: Mask | None = None, limit: int | None = None) -> Features:
    """The 12 magnitudes of order 5 or less, for each block."""
    corners = _grid(pixels.shape, region, limit)
    blocks = _blocks(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), corners)
    return Features(_centres(corners), moments.magnitudes(blocks))


def _cosines(order: int) -> np.ndarray:
    """The 2-D cosine basis of an 8×8 block up to a total frequency, the constant first."""
    waves = cv2.dct(np.eye(8, dtype=np.float32), flags=cv2.DCT_ROWS)
    pairs = [(u, v) for u in range(order + 1) for v in range(order + 1 - u)]
    gains = [max(u + v, 1) ** 0.7 / 8 for u, v in pairs]
    return np.stack([np.outer(waves[:, u], waves[:, v]).ravel() for u, v in pairs], 1) * gains


_LUMA, _CHROMA = _cosines(5).astype(np.float32), _cosines(1).astype(np.float32)


def patches(pixels: Pixels, region: Mask | None = None, limit: int | None = None) -> Features:
    """Each block's pattern, free of contrast, with its colour. It needs no corner, as SIFT does."""
    corners = _grid(pixels.shape, region, limit)
    planes = cv2.blur(
        cv2.cvtColor(pixels.astype(np.float32), cv2.COLOR_RGB2YCrCb), (2, 2), anchor=(0, 0)
    )
    blocks = _blocks(planes, corners, 2).reshape(-1, 3, 64)
    luma, chroma = blocks[:, 0] @ _LUMA, blocks[:, 1:] @ _CHROMA
    contrast = np.linalg.norm(luma[:, 1:], axis=1, keepdims=True)
    tint = chroma[..., 0] / np.sqrt(np.abs(chroma[..., 0]) + 8)
    parts = (
        luma[:, 1:] / (contrast + 0.3),
        chroma[..., 1:].reshape(-1, 4) / (contrast + 4),
        0.15 * tint,
        luma[:, :1] / 200,
        0.15 * np.log1p(contrast),
    )
    kept = contrast[:, 0] > 0.25
    return Features(_centres(corners)[kept], np.hstack(parts)[kept])


DESCRIPTORS: dict[str, Callable[..., Features]] = {
    "sift": sift,
    "zernike": zernike,
    "patches": patches,
}
