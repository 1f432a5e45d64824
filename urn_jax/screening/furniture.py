"""Logos and the like, which a document repeats from page to page."""

import dataclasses
import hashlib

from urn_jax.core.boxes import Box
from urn_jax.screening.findings import Furniture
from urn_jax.screening.pages import SplitFigure, SplitPage, rounded

# In square points: a fiftieth of a page, or a banner of 7 × 1.8 cm.
_LARGEST_LOGO = 10_000
_ALWAYS_DATA = ("blot", "micrograph")


def _identity(figure: SplitFigure) -> bytes | None:
    """What the repeats of a piece of furniture have in common. None if it cannot be any.

    A picture with no panel can be. A logo can also pass for a photograph, but then it is small,
    and keeps its place on the page. A blot or micrograph is data, however often it is shown.
    """
    if figure.unclaimed or any(panel.kind in _ALWAYS_DATA for panel in figure.panels):
        return None
    place = rounded(figure.source.place) if figure.panels and figure.page else None
    if figure.panels and not (
        place and (place[2] - place[0]) * (place[3] - place[1]) < _LARGEST_LOGO
    ):
        return None
    return hashlib.sha256(
        f"{place}{figure.pixels.shape}".encode() + figure.pixels.tobytes()
    ).digest()


class Repeats:
    """Recognizes the furniture of one input, from its second appearance on."""

    def __init__(self) -> None:
        self._seen: dict[bytes, Furniture] = {}

    def sort_out(self, page: SplitPage) -> tuple[SplitPage, list[SplitFigure], list[Furniture]]:
        """The page with no panels in its furniture; its other figures; and the furniture."""
        figures, others, furniture = [], [], []
        for figure in page.figures:
            key = _identity(figure)
            if key in self._seen:
                self._seen[key] = self._seen[key]._replace(times=self._seen[key].times + 1)
                furniture.append(self._seen[key])
                figures.append(dataclasses.replace(figure, panels=[]))
                continue
            if key:
                self._seen[key] = Furniture(figure.at(Box.around(figure.pixels)), 1)
            figures.append(figure)
            others.append(figure)
        return dataclasses.replace(page, figures=figures), others, furniture
