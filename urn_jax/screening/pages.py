"""An input as the checks see it: page by page, with each figure split into panels."""

import dataclasses
import itertools
from collections.abc import Iterator

from urn_jax.core.boxes import Box
from urn_jax.core.errors import InputError
from urn_jax.core.images import Pixels
from urn_jax.documents.figures import is_document, read_pages
from urn_jax.documents.geometry import Rect
from urn_jax.documents.pages import Figure, Page
from urn_jax.panels.split import Panel, split
from urn_jax.screening.findings import Location


@dataclasses.dataclass(frozen=True)
class SplitFigure:
    """`number` counts the figures of one input from 1. `source` is what the document gave."""

    path: str
    page: int | None
    number: int
    source: Figure
    panels: list[Panel]

    @property
    def pixels(self) -> Pixels:
        return self.source.pixels

    def at(self, box: Box) -> Location:
        """The location of a box of its pixels."""
        # A Word file's places count from their paragraph, not from a page.
        page_box = rounded(self.source.on_page(box)) if self.page else None
        label = self.source.label_of(box)
        return Location(self.path, self.page, self.number, box, page_box, label)


@dataclasses.dataclass(frozen=True)
class SplitPage:
    """`source` is what the document gave, and `figures` are its figures, in the same order."""

    path: str
    source: Page
    figures: list[SplitFigure]


def rounded(place: Rect | None) -> list[float] | None:
    """A place as a `page_box`."""
    return None if place is None else [round(edge, 1) for edge in place]


def split_pages(path: str, *, as_panel: bool = False) -> Iterator[SplitPage]:
    """Holds one page in memory at a time. With `as_panel`, an image file is one blot."""
    if as_panel and is_document(path):
        raise InputError(f"{path}: --panel is for images of one panel, not for documents")

    def panels(pixels: Pixels) -> list[Panel]:
        return [Panel(Box.around(pixels), "blot")] if as_panel else split(pixels)

    numbers = itertools.count(1)
    for page in read_pages(path):
        figures = [
            SplitFigure(path, page.number, next(numbers), source, panels(source.pixels))
            for source in page.figures
        ]
        yield SplitPage(path, page, figures)
