"""Logos and the like, which a document repeats from page to page."""

import dataclasses
import hashlib

from urn_jax.core.boxes import Box
from urn_jax.screening.findings import Furniture
from urn_jax.screening.pages import SplitFigure, SplitPage, rounded

# In points: a running head's logo is under 1.8 cm high, and few photographs in a figure are.
_TALLEST_LOGO = 50


def _identity(figure: SplitFigure) -> bytes | None:
    """What the repeats of a piece of furniture have in common. None if it cannot be any.

    A picture with no panel can be. A logo can also pass for a photograph, but then it is small,
    has no caption and keeps its place. A blot or micrograph is data, however often it is shown.
    """
    source = figure.source
    if figure.unclaimed or source.label or any(p.kind != "photograph" for p in figure.panels):
        return None
    place = rounded(source.place) if figure.panels and figure.page else None
    if figure.panels and not (place and place[3] - place[1] < _TALLEST_LOGO):
        return None
    digest = hashlib.sha256(f"{place}{figure.pixels.shape}".encode())
    digest.update(figure.pixels.tobytes())
    return digest.digest()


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
