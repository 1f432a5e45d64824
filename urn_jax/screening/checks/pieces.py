"""Blots that the file builds from more than one stored picture."""

import dataclasses
from collections.abc import Iterator

import cv2
import numpy as np

from urn_jax.core.boxes import Box
from urn_jax.core.images import Mask, Pixels
from urn_jax.documents import assembly
from urn_jax.documents.geometry import onto
from urn_jax.panels.split import split
from urn_jax.screening.check import Check
from urn_jax.screening.checks.splice import objection
from urn_jax.screening.declared import crossing
from urn_jax.screening.findings import Finding
from urn_jax.screening.pages import SplitFigure, SplitPage

_NEIGHBOURHOOD = 16
_MARGIN = 4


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
                if not objection(panel):
                    yield from _broken_joins(figure, panel.box)


def _found(figure: SplitFigure, blot: Box, line: Mask) -> SeparatePieces:
    return SeparatePieces(figure.at(blot), blot.of(figure.pixels), line, figure.pixels)


def _continues(pixels: Pixels, at: int) -> bool:
    """Whether row `at` follows from the one above about as well as the rows around it do."""
    start = max(at - _NEIGHBOURHOOD, 0)
    rows = pixels[start : at + _NEIGHBOURHOOD].astype(np.int16)
    steps = np.abs(np.diff(rows, axis=0)).mean((1, 2))
    return bool(steps[at - start - 1] <= 2 * np.delete(steps, at - start - 1).max() + 2)


def _broken_joins(figure: SplitFigure, blot: Box) -> Iterator[SeparatePieces]:
    """Pieces can be shaped like strips and yet be two pictures. Then the blot breaks at a join."""
    line = np.zeros((blot.height, blot.width), bool)
    for axis, at in crossing(figure.source.joins, blot, _MARGIN):
        if not _continues(blot.of(figure.pixels).swapaxes(0, axis), at):
            line.swapaxes(0, axis)[at - 1 : at + 1] = True
    if line.any():
        yield _found(figure, blot, line)


def _contacts(page: SplitPage) -> Iterator[SeparatePieces]:
    """Blots, as the page shows them, that are made of more than one stored picture."""
    by_source = {id(figure.source): figure for figure in page.figures}
    for group in assembly.touching(page.source.figures):
        pixels, place, owners = assembly.collage(group)
        source = dataclasses.replace(group[0], pixels=pixels, frame=onto(place))
        whole = dataclasses.replace(by_source[id(group[0])], source=source)
        for box in (panel.box for panel in split(pixels) if panel.kind == "blot"):
            labels = box.of(owners).astype(np.float32)
            line = cv2.morphologyEx(labels, cv2.MORPH_GRADIENT, np.ones((3, 3))) > 0
            line &= cv2.erode(labels, np.ones((3, 3))) > 0
            if line[_MARGIN:-_MARGIN, _MARGIN:-_MARGIN].any():
                yield _found(whole, box, line)
