"""An input as the checks see it: page by page, with each figure split into panels."""

import dataclasses
import functools
import itertools
from collections.abc import Iterator, Mapping, Sequence

from urn_jax.core.boxes import Box
from urn_jax.core.errors import InputError
from urn_jax.core.images import Pixels
from urn_jax.documents.figures import is_document, read_pages
from urn_jax.documents.geometry import Rect
from urn_jax.documents.pages import Figure, Page
from urn_jax.panels.finder import Layout, Panel, find_panels
from urn_jax.screening.findings import Location

# A box that a user draws takes the place of one with which it shares this much of the smaller.
_REPLACING = 0.3


@dataclasses.dataclass(frozen=True)
class SplitFigure:
    """`number` counts the figures of one input from 1. `source` is what the document gave.

    `unclaimed` are parts that look like a picture, and are in no panel.
    """

    path: str
    page: int | None
    number: int
    source: Figure
    panels: list[Panel]
    unclaimed: Sequence[Box] = ()

    @property
    def pixels(self) -> Pixels:
        return self.source.pixels

    def at(self, box: Box) -> Location:
        """The location of a box of its pixels."""
        # A Word file's places count from their paragraph, not from a page.
        page_box = rounded(self.source.on_page(box)) if self.page else None
        label = self.source.label_of(box)
        return Location(self.path, self.page, self.number, box, page_box, label)

    def with_panel(self, drawn: Panel) -> "SplitFigure":
        """With a panel that a user drew, in the place of what was found there."""

        drawn = drawn._replace(box=drawn.box & Box.around(self.pixels))

        def stays(box: Box) -> bool:
            return (box & drawn.box).area < _REPLACING * min(box.area, drawn.box.area)

        if not drawn.box.area:
            return self
        panels = [*(panel for panel in self.panels if stays(panel.box)), drawn]
        return dataclasses.replace(self, panels=panels, unclaimed=[*filter(stays, self.unclaimed)])


@dataclasses.dataclass(frozen=True)
class SplitPage:
    """`source` is what the document gave, and `figures` are its figures, in the same order."""

    path: str
    source: Page
    figures: list[SplitFigure]


def rounded(place: Rect | None) -> list[float] | None:
    """A place as a `page_box`."""
    return None if place is None else [round(edge, 1) for edge in place]


def split_pages(
    path: str,
    *,
    as_panel: bool = False,
    file: str | None = None,
    drawn: Mapping[int, Sequence[Panel]] | None = None,
) -> Iterator[SplitPage]:
    """Holds one page in memory at a time.

    Args:
        as_panel: Takes an image file as one blot.
        file: Where the input is stored, if `path` is only its name, as for an upload.
        drawn: For a figure's number, the panels that a user drew in it, in turn.
    """
    if as_panel and is_document(path):
        raise InputError(f"{path}: --panel is for images of one panel, not for documents")

    def split_figure(page: Page, number: int, source: Figure) -> SplitFigure:
        if file and not is_document(file):
            source = dataclasses.replace(source, label=path)
        whole = Layout([Panel(Box.around(source.pixels), "blot")], [])
        layout = whole if as_panel else find_panels(source.pixels)
        figure = SplitFigure(path, page.number, number, source, *layout)
        return functools.reduce(SplitFigure.with_panel, (drawn or {}).get(number, ()), figure)

    numbers = itertools.count(1)
    for page in read_pages(file or path):
        yield SplitPage(path, page, [split_figure(page, next(numbers), f) for f in page.figures])
