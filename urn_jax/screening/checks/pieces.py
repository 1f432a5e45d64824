"""Blots that the file builds from more than one stored picture."""

import dataclasses
from collections.abc import Iterator

import cv2
import numpy as np

from urn_jax.core.boxes import Box
from urn_jax.core.images import Mask, Pixels
from urn_jax.documents import collages
from urn_jax.panels.finder import find_panels
from urn_jax.screening import declared
from urn_jax.screening.check import Check
from urn_jax.screening.checks.splice import objection
from urn_jax.screening.findings import Finding
from urn_jax.screening.pages import SplitFigure, SplitPage

_NEIGHBOURHOOD = 16  # The pixels on each side of a seam that show how much its picture varies.
_MARGIN = 4  # A seam this near a blot's edge is a frame, or a neighbour that overlaps it a little.
_SAME_SCALE = 0.03  # The pieces of one picture differ by less, from rounding their places.
_LOOSE_ENDS = 0.25  # A dividing line may stop short of this share of a seam.
_SQUARE = np.ones((3, 3), np.uint8)


@dataclasses.dataclass(frozen=True)
class SeparatePieces(Finding):
    """Pieces meet along `line` in the blot `pixels`. The location's box is one of `whole`."""

    kind = "separate_pieces"
    pixels: Pixels
    line: Mask
    whole: Pixels


class PiecesCheck(Check):
    def page(self, page: SplitPage) -> Iterator[SeparatePieces]:
        yield from _contacts(page)
        for figure in page.figures:
            for panel in figure.panels:
                if not objection(panel) and declared.is_shown(figure.source, panel.box):
                    yield from _broken_joins(figure, panel.box)


def _undeclared(figure: SplitFigure, blot: Box, line: Mask) -> Iterator[SeparatePieces]:
    """The finding, unless the page draws a dividing line wherever the pieces meet."""
    reach = declared.tolerance(figure.source) + _MARGIN
    inner = Box.around(line).grown(-_MARGIN, -_MARGIN)
    bare = line & ~declared.widened(declared.drawn(figure.source, blot), reach)
    if inner.of(bare).sum() > _LOOSE_ENDS * inner.of(line).sum():
        yield SeparatePieces(figure.at(blot), figure.source.as_shown(blot), bare, figure.pixels)


def _breaks(pixels: Pixels, at: int) -> bool:
    """Whether row `at` follows from the one above much worse than the rows around it do."""
    start = max(at - _NEIGHBOURHOOD, 0)
    rows = pixels[start : at + _NEIGHBOURHOOD].astype(np.int16)
    steps = np.abs(np.diff(rows, axis=0)).mean((1, 2))
    return bool(steps[at - start - 1] > 2 * np.delete(steps, at - start - 1).max(initial=0) + 2)


def _broken_joins(figure: SplitFigure, blot: Box) -> Iterator[SeparatePieces]:
    """Pieces can be shaped like strips and yet be two pictures. Then the blot breaks at a join."""
    line = np.zeros((blot.height, blot.width), bool)
    for axis, at in declared.crossing(figure.source.joins, blot, _MARGIN):
        if _breaks(blot.of(figure.pixels).swapaxes(0, axis), at):
            line.swapaxes(0, axis)[at - 1 : at + 1] = True
    if line.any():
        yield from _undeclared(figure, blot, line)


def _contacts(page: SplitPage) -> Iterator[SeparatePieces]:
    """Blots, as the page shows them, that are made of more than one stored picture."""
    by_source = {figure.source: figure for figure in page.figures}
    for group in collages.touching(page.source.figures):
        source, owners, replaced = collages.collage(group)
        whole = dataclasses.replace(by_source[group[0]], source=source)
        for box in (box for box, kind in find_panels(source.pixels).panels if kind == "blot"):
            numbers = box.of(owners).astype(np.float32)
            line = cv2.morphologyEx(numbers, cv2.MORPH_GRADIENT, _SQUARE) > 0
            line &= cv2.erode(numbers, _SQUARE) > 0
            scales = [group[number - 1].scale for number in np.unique(box.of(owners)[line])]
            if scales and (
                max(scales) > (1 + _SAME_SCALE) * min(scales)
                or box.of(replaced).any()
                or _any_seam_breaks(box.of(source.pixels), box.of(owners))
            ):
                yield from _undeclared(whole, box, line)


def _any_seam_breaks(pixels: Pixels, owners: np.ndarray) -> bool:
    """None does where a printer's program has cut one picture up, to flatten its transparency."""
    for axis in (0, 1):
        rows, numbers = pixels.swapaxes(0, axis), owners.swapaxes(0, axis)
        seams = (numbers[1:] != numbers[:-1]) & (numbers[1:] > 0) & (numbers[:-1] > 0)
        for row in np.flatnonzero(seams.sum(1) > _MARGIN).tolist():
            if _MARGIN <= row < len(seams) - _MARGIN and _breaks(rows[:, seams[row]], row + 1):
                return True
    return False
