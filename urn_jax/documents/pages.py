"""What the readers yield: pages, the figures on them, and what the page does to those."""

import dataclasses
import functools
from typing import NamedTuple

import cv2
import numpy as np
from jaxtyping import UInt8

from urn_jax.core.boxes import Box
from urn_jax.core.images import Mask, Pixels
from urn_jax.documents.geometry import Matrix, Rect, bounds, onto
from urn_jax.documents.labels.letters import Letter, letter_at

OPAQUE = 217
"""The opacity, of 255, from which less than 15% of a band shows through."""
SMALLEST_PICTURE = 12
"""A stored picture of fewer pixels across is a line, a speck or a texture."""


class Overlay(NamedTuple):
    """How the page differs from a stored picture. The planes span it, at their own resolution.

    Attributes:
        ink: The colour that lines, shapes and text over it add, already multiplied by `opacity`.
        opacity: How much of the picture those block, from 0 to 255.
        absent: Where it is clipped away, or lies under another picture.
        scale: Pixels of these planes to a point.
    """

    ink: Pixels
    opacity: UInt8[np.ndarray, "height width"]
    absent: Mask
    scale: float


@dataclasses.dataclass(frozen=True, eq=False)
class Figure:
    """A stored picture, or its strips joined: cropped and turned as shown, but never resampled.

    Attributes:
        frame: From its unit square to the page. None where the file has no layout.
        turns: When its pieces are painted, among all that the page paints.
        joins: Where its strips or tiles meet, as boxes of no thickness.
        overlay: None if the page shows it as it is stored.
        is_drawing: Whether it only serves as a line, a box or lettering.
        label: The paper's name for the figure that it belongs to, where that is certain.
        letters: Those that the page prints at that figure's panels.
    """

    pixels: Pixels
    frame: Matrix | None = None
    turns: tuple[int, ...] = ()
    joins: tuple[Box, ...] = ()
    overlay: Overlay | None = None
    is_drawing: bool = False
    label: str | None = None
    letters: tuple[Letter, ...] = ()

    @functools.cached_property
    def place(self) -> Rect | None:
        return None if self.frame is None else bounds(self.frame)

    @property
    def scale(self) -> float:
        """Its pixels to a point. One where the file has no layout."""
        if self.frame is None:
            return 1.0
        return float(self.pixels.shape[1] / np.hypot(*self.frame[:2, 0]))

    def on_page(self, box: Box) -> Rect | None:
        """Where a box of its pixels lies."""
        if self.frame is None:
            return None
        return bounds(self.frame @ onto(np.divide(box, self.pixels.shape[1::-1] * 2)))

    def label_of(self, box: Box) -> str | None:
        """The label, with the letter of the panel that holds all of `box`, if one does."""
        if self.label is None or (place := self.on_page(box)) is None:
            return self.label
        return self.label + letter_at(self.letters, place)

    def overlay_of(self, box: Box) -> Overlay | None:
        """The part of the overlay that lies over a box."""
        if self.overlay is None:
            return None
        ink, opacity, absent, scale = self.overlay
        size = np.array(opacity.shape[::-1])
        edges = np.reshape(box, (2, 2)) * size / self.pixels.shape[1::-1]
        start = np.minimum(np.rint(edges[0]), size - 1)
        part = Box(*map(int, [*start, *np.maximum(np.rint(edges[1]), start + 1)]))
        return Overlay(part.of(ink), part.of(opacity), part.of(absent), scale)

    def as_shown(self, box: Box) -> Pixels:
        """A box of its pixels, under what the page draws over them."""
        stored = box.of(self.pixels)
        if (overlay := self.overlay_of(box)) is None:
            return stored
        ink, opacity = (fitted(plane, box) for plane in overlay[:2])
        return cv2.add(cv2.multiply(stored, cv2.merge([255 - opacity] * 3), scale=1 / 255), ink)


class Unreadable(NamedTuple):
    """A picture in a sound document that is not screened. `reason` is a clause for an editor."""

    reason: str
    place: Rect | None = None
    label: str | None = None


class Page(NamedTuple):
    """`number` counts pages, slides or an image file's frames from 1. A Word file has none."""

    number: int | None
    figures: list[Figure]
    unreadable: list[Unreadable]


def fitted(plane: np.ndarray, box: Box) -> np.ndarray:
    """A plane of levels, or a mask, at the size of `box`. No thin line of a mask is lost."""
    if plane.dtype == bool:
        return fitted(plane.view(np.uint8) * np.uint8(255), box) > 0
    return cv2.resize(plane, (box.width, box.height), interpolation=cv2.INTER_AREA)
