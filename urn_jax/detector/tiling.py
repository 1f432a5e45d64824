"""Fits an image of any size onto a few fixed canvases, so that compilations are bounded."""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

Shape = tuple[int, int]

OVERLAP = 64
"""The fewest pixels that neighbouring tiles share, so that neither is used near its edge."""


class Span(NamedTuple):
    """A tile's place along one axis, and its share in the result at each position there."""

    place: slice
    share: np.ndarray


class Tile(NamedTuple):
    rows: Span
    columns: Span

    @property
    def window(self) -> tuple[slice, slice]:
        return self.rows.place, self.columns.place

    def share(self) -> np.ndarray:
        """At every pixel of an image, the shares of the tiles that hold it sum to 1."""
        return np.outer(self.rows.share, self.columns.share)


def _overlap(side: int) -> int:
    return min(OVERLAP, side // 2)


def _starts(length: int, side: int) -> list[int]:
    count = max(1, math.ceil((length - _overlap(side)) / (side - _overlap(side))))
    return np.linspace(0, max(length - side, 0), count).round().astype(int).tolist()


def _spans(length: int, side: int, fade: bool) -> list[Span]:
    """Neighbours meet in the middle of their overlap: at a line, or by fading into each other."""
    starts, width = _starts(length, side), max(_overlap(side) - 2, 1) if fade else 1
    cuts = [-math.inf, *((a + side + b) // 2 for a, b in itertools.pairwise(starts)), math.inf]
    spans = []
    for start, bounds in zip(starts, itertools.pairwise(cuts), strict=True):
        centres = np.arange(start, min(start + side, length), dtype=np.float32) + 0.5
        entered, left = (np.clip((centres - cut) / width + 0.5, 0, 1) for cut in bounds)
        spans.append(Span(slice(start, start + len(centres)), entered - left))
    return spans


def plan(shape: Shape, canvases: Sequence[Shape], *, fade: bool) -> tuple[Shape, list[Tile]]:
    """The smallest canvas that holds the image, or else the one that tiles it with least work."""

    def cost(canvas: Shape) -> tuple[bool, int]:
        tiles = math.prod(len(_starts(*axis)) for axis in zip(shape, canvas, strict=True))
        return tiles > 1, tiles * math.prod(canvas)

    canvas = min(canvases, key=cost)
    rows, columns = (_spans(*axis, fade) for axis in zip(shape, canvas, strict=True))
    return canvas, [Tile(row, column) for row in rows for column in columns]
