"""What screening yields. Boxes are in the pixels of their figure."""

import dataclasses
from typing import NamedTuple

from urn_jax.core.boxes import Box
from urn_jax.core.images import Mask, Pixels
from urn_jax.detector.detector import Prediction
from urn_jax.documents.pieces import Rect


class Figure(NamedTuple):
    """`number` counts the figures of one input from 1. `place` is on the page, if it has one."""

    page: int | None
    number: int
    pixels: Pixels
    place: Rect | None = None

    def on_page(self, box: Box) -> list[float] | None:
        """Where a box lies, in points from the page's top left corner."""
        if self.place is None:
            return None
        x0, y0, x1, y1 = self.place
        across, down = (x1 - x0) / self.pixels.shape[1], (y1 - y0) / self.pixels.shape[0]
        edges = zip((x0, y0) * 2, (across, down) * 2, box, strict=True)
        return [round(start + pitch * edge, 1) for start, pitch, edge in edges]


class Scored(NamedTuple):
    box: Box
    prediction: Prediction


class NotScreened(NamedTuple):
    box: Box
    reason: str


class Contact(NamedTuple):
    """Separately stored pieces that touch inside a blot. `line` marks where, within `box`."""

    figure: Figure
    box: Box
    line: Mask


@dataclasses.dataclass
class ScreenedFigure:
    """`panels` has every blot and photograph, scored or not."""

    figure: Figure
    panels: list[Box]
    scored: list[Scored]
    not_screened: list[NotScreened]


@dataclasses.dataclass
class ScreenedPage:
    """`unreadable` has a reason for each picture that could not be looked at at all."""

    number: int | None
    figures: list[ScreenedFigure]
    contacts: list[Contact]
    unreadable: list[str]
