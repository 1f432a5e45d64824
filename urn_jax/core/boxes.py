"""Rectangles of pixels."""

from typing import NamedTuple

import cv2
import numpy as np


class Box(NamedTuple):
    """Left and top are inside it; right and bottom are not."""

    x0: int
    y0: int
    x1: int
    y1: int

    @classmethod
    def around(cls, pixels: np.ndarray) -> "Box":
        return cls(0, 0, pixels.shape[1], pixels.shape[0])

    @classmethod
    def bounding(cls, mask: np.ndarray) -> "Box":
        """The smallest box that holds the true pixels of a boolean mask."""
        x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
        return cls(x, y, x + width, y + height)

    @property
    def width(self) -> int:
        return self.x1 - self.x0

    @property
    def height(self) -> int:
        return self.y1 - self.y0

    @property
    def area(self) -> int:
        return max(self.width, 0) * max(self.height, 0)

    def of(self, pixels: np.ndarray) -> np.ndarray:
        """The part of an array that it covers."""
        return pixels[self.y0 : self.y1, self.x0 : self.x1]

    def within(self, outer: "Box") -> "Box":
        """From coordinates relative to `outer` to those that `outer` has."""
        return Box(self.x0 + outer.x0, self.y0 + outer.y0, self.x1 + outer.x0, self.y1 + outer.y0)

    def span(self, axis: int, start: int, stop: int) -> "Box":
        """Some of its rows (axis 0) or columns (axis 1)."""
        if axis == 0:
            return Box(self.x0, self.y0 + start, self.x1, self.y0 + stop)
        return Box(self.x0 + start, self.y0, self.x0 + stop, self.y1)

    def grown(self, x: int, y: int) -> "Box":
        return Box(self.x0 - x, self.y0 - y, self.x1 + x, self.y1 + y)

    def scaled(self, factor: int) -> "Box":
        return Box(*(factor * edge for edge in self))

    def __and__(self, other: "Box") -> "Box":
        return Box(
            max(self.x0, other.x0),
            max(self.y0, other.y0),
            min(self.x1, other.x1),
            min(self.y1, other.y1),
        )

    def iou(self, other: "Box") -> float:
        shared = (self & other).area
        return shared / (self.area + other.area - shared)


def runs(flags: np.ndarray) -> list[tuple[int, int]]:
    """The start and stop of each run of true values."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))
