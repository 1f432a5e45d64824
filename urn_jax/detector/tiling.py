"""Fits an image of any size onto a few fixed canvases, so that compilations are bounded."""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

Shape = tuple[int, int]
Window = tuple[slice, slice]

OVERLAP = 64


class Tile(NamedTuple):
    """`read` and `write` are windows of the image; `keep` is `write` within the tile."""

    read: Window
    write: Window
    keep: Window


def _starts(length: int, side: int) -> list[int]:
    overlap = min(OVERLAP, side // 2)
    count = max(1, math.ceil((length - overlap) / (side - overlap)))
    return np.linspace(0, max(length - side, 0), count).round().astype(int).tolist()


def _spans(length: int, side: int) -> list[tuple[slice, slice, slice]]:
    """Along one axis. Neighbours meet in the middle of their overlap."""
    starts = _starts(length, side)
    cuts = [0, *((a + side + b) // 2 for a, b in itertools.pairwise(starts)), length]
    return [
        (slice(start, min(start + side, length)), slice(a, b), slice(a - start, b - start))
        for start, a, b in zip(starts, cuts, cuts[1:], strict=False)
    ]


def plan(shape: Shape, canvases: Sequence[Shape]) -> tuple[Shape, list[Tile]]:
    """The smallest canvas that holds the image, or else the one that tiles it with least work."""

    def cost(canvas: Shape) -> tuple[bool, int]:
        tiles = math.prod(len(_starts(*axis)) for axis in zip(shape, canvas, strict=True))
        return tiles > 1, tiles * math.prod(canvas)

    canvas = min(canvases, key=cost)
    rows, columns = (_spans(*axis) for axis in zip(shape, canvas, strict=True))
    return canvas, [Tile(*zip(row, column, strict=True)) for row in rows for column in columns]
