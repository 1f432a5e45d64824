"""An input as the checks see it: page by page, with each figure split into panels."""

import dataclasses
import itertools
from collections.abc import Iterator

from urn_jax.core.boxes import Box
from urn_jax.core.errors import InputError
from urn_jax.core.images import Pixels
from urn_jax.documents.assembly import Joined
from urn_jax.documents.figures import Page, is_document, read_pages
from urn_jax.panels.split import Panel, split
from urn_jax.screening.findings import Location


@dataclasses.dataclass(frozen=True)
class SplitFigure:
    """`number` counts the figures of one input from 1. `source` is what the document gave."""

    path: str
    page: int | None
    number: int
    source: Joined
    panels: list[Panel]

    @property
    def pixels(self) -> Pixels:
        return self.source.pixels

    def at(self, box: Box) -> Location:
        """The location of a box of its pixels."""
        return Location(self.path, self.page, self.number, box, self._on_page(box), None)

    def _on_page(self, box: Box) -> list[float] | None:
        if self.source.place is None:
            return None
        x0, y0, x1, y1 = self.source.place
        across, down = (x1 - x0) / self.pixels.shape[1], (y1 - y0) / self.pixels.shape[0]
        edges = zip((x0, y0) * 2, (across, down) * 2, box, strict=True)
        return [round(start + pitch * edge, 1) for start, pitch, edge in edges]


@dataclasses.dataclass(frozen=True)
class SplitPage:
    """`source` is what the document gave, and `figures` are its figures, in the same order."""

    path: str
    source: Page
    figures: list[SplitFigure]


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
