"""Splits each figure into panels, and scores those that the weights are made for."""

import itertools
from collections.abc import Iterator, Sequence

from urn_jax.core.boxes import Box
from urn_jax.core.errors import InputError
from urn_jax.detector.detector import Detector
from urn_jax.documents.figures import is_document, read_pages
from urn_jax.panels.split import Panel, split
from urn_jax.screening import joins
from urn_jax.screening.findings import Figure, NotScreened, Scored, ScreenedFigure, ScreenedPage

MIN_SIDE = 12
MAX_PANEL_PIXELS = 25_000_000

PHOTO = "microscopy or another photograph: the model is made for blots and gels"
REST = "no other blot or gel was found here; plots, diagrams and text are not screened"
NONE_FOUND = "no blot or gel was found here; if there is one, crop it and use --panel"
NO_PICTURES = "the file stores no picture; vector graphics are not screened"


def _objection(panel: Panel) -> str | None:
    if panel.kind != "blot":
        return PHOTO
    if min(panel.box.width, panel.box.height) < MIN_SIDE:
        return f"under {MIN_SIDE} pixels across: too small to show a junction"
    if panel.box.area > MAX_PANEL_PIXELS:
        return f"over the limit of {MAX_PANEL_PIXELS:,} pixels for one panel"
    return None


def _screen_figure(
    detector: Detector, figure: Figure, seams: Sequence[Box], as_panel: bool
) -> ScreenedFigure:
    whole = Box.around(figure.pixels)
    panels = [Panel(whole, "blot")] if as_panel else split(figure.pixels)
    boxes = [panel.box for panel in panels if not _objection(panel)]
    skipped = [NotScreened(panel.box, why) for panel in panels if (why := _objection(panel))]
    if sum(panel.box.area for panel in panels) < 0.7 * whole.area:
        skipped.append(NotScreened(whole, REST if boxes else NONE_FOUND))
    predictions = detector.map(box.of(figure.pixels) for box in boxes)
    scored = []
    for box, prediction in zip(boxes, predictions, strict=True):
        kept = joins.without_layout(prediction.probability, box, seams, framed=box != whole)
        scored.append(Scored(box, detector.revised(prediction, kept)))
    return ScreenedFigure(figure, [panel.box for panel in panels], scored, skipped)


def screen(path: str, detector: Detector, *, as_panel: bool = False) -> Iterator[ScreenedPage]:
    """Screens one file page by page. With `as_panel`, an image file is scored whole."""
    if as_panel and is_document(path):
        raise InputError(f"{path}: --panel is for images of one panel, not for documents")
    numbers, empty = itertools.count(1), True
    for page in read_pages(path):
        figures = [Figure(page.number, next(numbers), p.pixels, p.place) for p in page.figures]
        contacts, screened = list(joins.contacts(page.figures, figures)), []
        for picture, figure in zip(page.figures, figures, strict=True):
            screened.append(_screen_figure(detector, figure, picture.joins, as_panel))
            for panel in screened[-1].scored:
                contacts += joins.broken_joins(figure, picture.joins, panel.box)
        empty &= not (figures or page.unreadable)
        yield ScreenedPage(page.number, screened, contacts, [p.reason for p in page.unreadable])
    if empty:
        yield ScreenedPage(None, [], [], [NO_PICTURES])
