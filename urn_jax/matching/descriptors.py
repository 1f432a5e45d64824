"""Local descriptors of a picture: SIFT, Zernike moments, plain patches, and runs of lanes."""

import math
from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from urn_jax.core.images import Mask, Pixels
from urn_jax.core.planes import scaled
from urn_jax.matching import zernike as moments
from urn_jax.matching.detail import grey_of
from urn_jax.matching.lanes import NO_RUNS, runs_of

# An index stores these descriptors, so a change to any number here needs a new format.

# The paper's block, and the pitch at which an index keeps blocks, to stay small.
BLOCK, INDEX_STRIDE = 16, 8
MAX_KEYPOINTS = 1500
# About a panel as journals print it. An index keeps 16 times a coordinate in 16 bits.
WORKING_PIXELS, WORKING_SIDE = 200_000, 2000

# A seventh of the usual threshold, as pasted regions are often faint, and room for long bands.
_SIFT_CONTRAST, _SIFT_ELONGATION = 0.006, 14
# A block belongs to a region if it lies in it nearly as fully as the best block does.
_NEARLY_AS_FULL = 0.92
# Higher frequencies are fainter, and are raised by this power of the frequency.
_EMPHASIS = 0.7
# In grey levels: the contrast under which a patch is blank, and those under which its pattern in
# brightness and in colour is mostly noise.
_BLANK, _LUMA_NOISE, _CHROMA_NOISE = 0.25, 0.3, 4
# A forger adjusts tint, brightness and contrast, so they weigh less than the pattern.
_TONE_WEIGHT, _FAINT_TINT, _BRIGHTNESS_UNIT = 0.15, 8, 200
# A picture has one hue if its second principal colour has under this share of the variance.
_OTHER_HUES = 0.01

VARIANTS = ((False, False), (True, False), (False, True), (True, True))
"""Whether a copy is mirrored, and whether it is inverted."""

_CELLS = np.arange(128).reshape(4, 4, 8)
_MIRRORED = _CELLS[::-1][..., -np.arange(8)].ravel()
_INVERTED = _CELLS[::-1, ::-1].ravel()
ORDERS = np.stack([_CELLS.ravel(), _MIRRORED, _INVERTED, _MIRRORED[_INVERTED]])
"""How each of `VARIANTS` permutes a SIFT descriptor."""


class Features(NamedTuple):
    """`points` has rows of x, y, size in pixels, and angle in radians."""

    points: np.ndarray
    vectors: np.ndarray


def working_copy(pixels: Pixels) -> Pixels:
    """The picture at the size at which it is matched: its own, unless it is large."""
    height, width = pixels.shape[:2]
    scale = min((WORKING_PIXELS / (height * width)) ** 0.5, WORKING_SIDE / max(height, width))
    return scaled(pixels, scale) if scale < 1 else np.ascontiguousarray(pixels)


def sift(pixels: Pixels, region: Mask | None = None, limit: int = MAX_KEYPOINTS) -> Features:
    """RootSIFT, √(v / Σv), at the `limit` strongest keypoints, strongest first."""
    grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    most = limit if region is None else 0
    extractor = cv2.SIFT.create(most, 3, _SIFT_CONTRAST, _SIFT_ELONGATION, 1.6, True)
    found, vectors = extractor.detectAndCompute(grey, None if region is None else region.view("u1"))
    if not found:
        return Features(np.zeros((0, 4), np.float32), np.zeros((0, 128), np.float32))
    rows = np.array([(*k.pt, k.size, math.radians(k.angle), k.response) for k in found], np.float32)
    kept = np.argsort(-rows[:, 4], kind="stable")[:limit]
    return Features(rows[kept, :4], np.sqrt(vectors / (vectors.sum(1, keepdims=True) + 1e-6))[kept])


def varied(points: np.ndarray, number: int) -> np.ndarray:
    """SIFT's points in the picture as `VARIANTS[number]` changes it. Mirroring negates x."""
    (mirrored, inverted), points = VARIANTS[number], points.copy()
    if mirrored:
        points[:, 0], points[:, 3] = -points[:, 0], np.pi - points[:, 3]
    points[:, 3] += np.pi * inverted
    return points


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
        allowed = share > max(_NEARLY_AS_FULL * share.max(), 0.5)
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
    gains = [max(u + v, 1) ** _EMPHASIS / 8 for u, v in pairs]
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
    tint = chroma[..., 0] / np.sqrt(np.abs(chroma[..., 0]) + _FAINT_TINT)
    parts = (
        luma[:, 1:] / (contrast + _LUMA_NOISE),
        chroma[..., 1:].reshape(-1, 4) / (contrast + _CHROMA_NOISE),
        _TONE_WEIGHT * tint,
        luma[:, :1] / _BRIGHTNESS_UNIT,
        _TONE_WEIGHT * np.log1p(contrast),
    )
    kept = contrast[:, 0] > _BLANK
    return Features(_centres(corners)[kept], np.hstack(parts)[kept])


def lanes(pixels: Pixels) -> Features:
    """Runs of lanes, each with its number of lanes for a size. A picture of many hues has none."""
    spreads = np.linalg.eigvalsh(np.cov(pixels[::4, ::4].reshape(-1, 3).T))
    runs = runs_of(grey_of(pixels)) if spreads[1] <= _OTHER_HUES * spreads[2] + 1 else NO_RUNS
    centres = runs.frames[:, :2, 2].clip(0)
    return Features(np.c_[centres, runs.lanes, 0 * runs.lanes], runs.vectors.astype(np.float32))


DESCRIPTORS: dict[str, Callable[..., Features]] = {
    "sift": sift,
    "zernike": zernike,
    "patches": patches,
    "lanes": lanes,
}
