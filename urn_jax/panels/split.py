"""From a figure to its panels."""

from collections.abc import Iterable
from typing import NamedTuple

import cv2
import numpy as np

from urn_jax.core.boxes import Box, runs
from urn_jax.core.images import Pixels
from urn_jax.panels import bands, layout
from urn_jax.panels.kinds import kind_of
from urn_jax.panels.rules import MIN_SIDE, divide


class Panel(NamedTuple):
    """One unbroken rectangle of picture. `kind` is one of `kinds.KINDS`."""

    box: Box
    kind: str


def _is_scrap(grey: np.ndarray, box: Box) -> bool:
    """Small and blank, such as the gap between two bands."""
    return box.area < grey.size / 200 and np.ptp(box.of(grey)) < 20


def _without_heading(figure: Pixels, grey: np.ndarray, box: Box) -> Box:
    """One frame can hold a blot and, on white above it, the labels of its lanes."""
    white = np.quantile(box.of(grey)[:, :: 1 + box.width // 128], 0.8, axis=1) >= 253
    start = next((a for a, b in runs(~white) if b - a >= 2 * MIN_SIDE), 0)
    if start < MIN_SIDE:
        return box
    heading = box.span(0, 0, start)
    if heading.of(grey).min() > 100 or kind_of(heading.of(figure)) != "graphic":
        return box
    return box.span(0, start + 2, box.height)


def split(figure: Pixels) -> list[Panel]:
    """The blots and photographs in a figure, without frames and labels, in reading order."""
    if min(figure.shape[:2]) < MIN_SIDE:
        return []
    grey = cv2.cvtColor(figure, cv2.COLOR_RGB2GRAY)
    thickest, panels = layout.thickest_line(grey), list[Panel]()

    def admit(boxes: Iterable[Box], wanted: tuple[str, ...] = ("blot", "photo")) -> list[Box]:
        """Keeps the wanted ones that are new, and returns the rest of the new."""
        rest = []
        for box in boxes:
            shared = sum((box & panel.box).area for panel in panels)
            if shared < 0.1 * box.area and not (
                _is_scrap(grey, box) or bands.is_one_band(grey, box)
            ):
                trimmed = _without_heading(figure, grey, box)
                pieces = [box] if trimmed == box else divide(grey, trimmed, thickest)
                named = [Panel(piece, kind_of(piece.of(figure))) for piece in pieces]
                panels.extend(panel for panel in named if panel.kind in wanted)
                rest += [panel.box for panel in named if panel.kind not in wanted]
        return rest

    others = admit(layout.rectangles(grey, thickest))
    admit(layout.cells(grey, thickest), ("blot",))
    # A box drawn around part of a figure hides the panels in it.
    for outer in (box for box in others if min(box.width, box.height) > 12 * thickest):
        admit(box.within(outer) for box in layout.rectangles(outer.of(grey), thickest))
    admit(bands.band_rows(grey, [panel.box for panel in panels]), ("blot",))
    return sorted(panels, key=lambda panel: (panel.box.y0, panel.box.x0))
