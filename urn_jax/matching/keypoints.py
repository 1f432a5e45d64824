"""SIFT keypoints as short binary codes, which serve for a mirrored or inverted copy as well.

Mirroring or inverting a picture permutes each descriptor. A code has one word for each of the four
combinations, so that it only permutes the words.
"""

import functools
from collections.abc import Iterator
from typing import NamedTuple

import cv2
import faiss
import numpy as np

from urn_jax.core.images import Mask
from urn_jax.core.planes import scaled
from urn_jax.matching.constellations import constellations
from urn_jax.matching.descriptors import ORDERS, VARIANTS, sift, varied
from urn_jax.matching.poses import PointPairs

BITS = 256

# Enough for a cloned patch of a fiftieth of a busy picture to hold a dozen.
_MOST_KEYPOINTS = 1500
# A smaller picture is enlarged, up to twice, or a quarter of it would hold too few.
_ENOUGH_PIXELS = 30_000
# The share of pixels at each end that a stretch may clip. A range of fewer grey levels than the
# second number is mostly noise, and is stretched no more than that one.
_CLIPPED, _LEAST_RANGE = 0.002, 48
# Keypoints are ranked within the cells of a grid, so that faint parts have their share.
_GRID = 6
# Codes of one point differ in about a seventh of their bits, and unrelated ones in half.
_RADIUS = 72
# Lowe's test: the nearest code must be nearer than this share of the next.
_RATIO = 0.85
# In pixels. A picture matches itself everywhere under a smaller shift.
_LEAST_SHIFT = 10


@functools.cache
def _hyperplanes() -> tuple[np.ndarray, np.ndarray]:
    """A centre and random directions, half whitened on the descriptors of seeded clouds. They
    depend on no input, so a picture's codes are the same in any company."""
    rng, side = np.random.default_rng(0), 256
    layers = (rng.normal(size=(side // size,) * 2) for size in (2, 4, 8, 16))
    clouds = sum(cv2.resize(x, (side, side), interpolation=cv2.INTER_CUBIC) for x in layers)
    sample = sift(_stretched(_LEAST_RANGE * np.asarray(clouds))).vectors[:, ORDERS].reshape(-1, 128)
    variances, axes = np.linalg.eigh(np.cov(sample.T))
    spread = axes * (variances + variances.mean()) ** -0.25 @ axes.T
    directions = spread @ np.linalg.qr(rng.normal(size=(128, BITS // 4)))[0]
    return sample.mean(0), directions.astype(np.float32)


def _stretched(grey: np.ndarray) -> np.ndarray:
    """As RGB, with its levels spread over the full range, so that a dim picture has keypoints."""
    low, high = np.quantile(grey[::2, ::2], (_CLIPPED, 1 - _CLIPPED))
    gain = 255 / max(high - low, _LEAST_RANGE)
    return cv2.cvtColor(((grey - low) * gain).clip(0, 255).astype(np.uint8), cv2.COLOR_GRAY2RGB)


class Keypoints(NamedTuple):
    """`points` are as in `Features`, and `codes` are bytes. The first are the best spread."""

    points: np.ndarray
    codes: np.ndarray

    @classmethod
    def of(cls, grey: np.ndarray, allowed: Mask) -> "Keypoints":
        zoom = float(np.clip((_ENOUGH_PIXELS / grey.size) ** 0.5, 1, 2))
        enlarged = scaled(grey, zoom)
        points, vectors = sift(_stretched(enlarged), limit=_MOST_KEYPOINTS)
        points[:, :2] = (points[:, :2] + 0.5) * np.divide(grey.shape, enlarged.shape)[::-1] - 0.5
        points[:, 2] /= zoom
        kept = allowed[points[:, 1].astype(int), points[:, 0].astype(int)]
        points, vectors = points[kept], vectors[kept]
        cells = (points[:, :2] * _GRID // grey.shape[::-1]) @ (1, _GRID)
        by_cell = np.argsort(cells, kind="stable")
        ranks = np.arange(len(cells)) - cells[by_cell].searchsorted(cells[by_cell])
        order = by_cell[np.lexsort((by_cell, ranks))]
        extra = constellations(grey, allowed)
        points, vectors = map(np.vstack, zip(extra, (points[order], vectors[order]), strict=True))
        centre, directions = _hyperplanes()
        signs = (vectors - centre)[:, ORDERS].reshape(-1, 128) @ directions > 0
        return cls(points, np.packbits(signs.reshape(-1, BITS), -1))

    def telling(self, count: int) -> "Keypoints":
        """The first `count` that are unlike their own mirror images. Those that are like them, as
        of a plain dot or band, are a sixth of all, and give four fifths of all chance matches."""
        asymmetry = np.bitwise_count(self.codes ^ self.variant(1).codes).sum(1)
        rows = np.flatnonzero(asymmetry > _RADIUS)[:count]
        return Keypoints(self.points[rows], self.codes[rows])

    def variant(self, number: int) -> "Keypoints":
        """Those of the picture as `VARIANTS[number]` changes it."""
        words = self.codes.view(np.uint64)[:, np.arange(4) ^ number]
        return Keypoints(varied(self.points, number), np.ascontiguousarray(words).view(np.uint8))


def paired(a: Keypoints, b: Keypoints) -> Iterator[tuple[PointPairs, bool, bool]]:
    """For each variant of `a`, its keypoints that have a clear partner in `b`, which can be `a`."""
    variants = VARIANTS[:2] if a is b else VARIANTS  # Nobody inverts a clone.
    for number, variant in enumerate(variants if len(a.points) and len(b.points) > 5 else ()):
        ours = a.variant(number)
        distances, nearest = faiss.knn_hamming(ours.codes, b.codes, 5 if a is b else 3)
        if a is b:
            shifts = np.abs(b.points[nearest, :2] - a.points[:, None, :2]).max(-1)
            distances = np.where(shifts < _LEAST_SHIFT, BITS, distances)
            order = np.argsort(distances, axis=1, kind="stable")
            distances, nearest = np.sort(distances, axis=1), np.take_along_axis(nearest, order, 1)
        # Against the third, since a point can have two orientations, or two clones.
        clear = (distances[:, 0] <= _RADIUS) & (distances[:, 0] < _RATIO * distances[:, 2])
        weights = 1 - distances[clear, 0] / (distances[clear, 2] + 1)
        yield PointPairs.of(ours.points[clear], b.points[nearest[clear, 0]], weights), *variant
