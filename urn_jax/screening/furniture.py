"""A journal's logos and banners, which a document repeats from page to page."""

import collections
import hashlib
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from urn_jax.core.boxes import Box
from urn_jax.screening.findings import Furniture, Location
from urn_jax.screening.pages import SplitFigure, SplitPage

# In points: a logo's shorter side is under 1.8 cm, and it keeps its height on the page within this.
_LOGO_SIDE, _SAME_HEIGHT = 50, 2
# The pages that furniture is on: if it passes for a photograph, and if for a micrograph or plot.
_PAGES_OF_A_LOGO, _PAGES_OF_A_BANNER = 2, 4


class Showing(NamedTuple):
    """One place where a panel is shown. `figure` is the paper's name for its figure, if any."""

    location: Location
    figure: str | None
    kind: str


def _top(showing: Showing) -> float | None:
    """Its height on the page, if it may be furniture: slim, in no figure, and no blot."""
    if not (place := showing.location.page_box) or showing.figure or showing.kind == "blot":
        return None
    return place[1] if min(place[2] - place[0], place[3] - place[1]) < _LOGO_SIDE else None


def is_furniture(showing: Showing, twins: Sequence[Showing]) -> bool:
    """Whether a panel keeps its height from page to page, among all `twins` with its pixels.

    Facing pages mirror their layout, so the place across the page may differ.
    """
    if (top := _top(showing)) is None:
        return False
    tops = ((twin.location[:2], _top(twin)) for twin in twins)
    pages = {page for page, other in tops if other is not None and abs(other - top) < _SAME_HEIGHT}
    return len(pages) >= (_PAGES_OF_A_LOGO if showing.kind == "photograph" else _PAGES_OF_A_BANNER)


class Repeats:
    """Recognizes the furniture of one input as its pages come, so that it is listed only once."""

    def __init__(self) -> None:
        self._seen: dict[bytes, list[Showing]] = collections.defaultdict(list)

    def _furniture(self, figure: SplitFigure) -> Iterator[Furniture]:
        """A picture is furniture if all its panels are, or if it has none and was seen before."""
        if figure.unclaimed or figure.source.label:
            return
        digest = hashlib.sha256(repr(figure.pixels.shape).encode() + figure.pixels.tobytes())
        twins, whole = self._seen[digest.digest()], figure.at(Box.around(figure.pixels))
        twins.append(Showing(whole, None, ""))
        panels = (Showing(whole, None, panel.kind) for panel in figure.panels)
        if len(twins) > 1 and all(is_furniture(panel, twins) for panel in panels):
            yield Furniture(twins[0].location, len(twins))

    def sort_out(self, page: SplitPage) -> tuple[list[SplitFigure], list[Furniture]]:
        """A page's figures that are not known to be furniture, and the furniture."""
        found = [(figure, next(self._furniture(figure), None)) for figure in page.figures]
        return [figure for figure, f in found if not f], [f for _, f in found if f]
