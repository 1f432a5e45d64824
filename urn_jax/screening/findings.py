"""What checks yield: scores, findings, and the parts that they could not look at."""

import dataclasses
from collections.abc import Iterator
from typing import Any, ClassVar, NamedTuple

from urn_jax.core.boxes import Box
from urn_jax.core.images import Mask


class Location(NamedTuple):
    """Where something is in an input.

    Attributes:
        page: Counts pages, slides or TIFF frames from 1. A Word file has none.
        figure: Counts the pictures of one input from 1.
        box: In the pixels of that picture.
        page_box: The same in points from the page's top left corner.
        label: The paper's own name for it, such as "Figure 4B", where that is certain.
    """

    path: str
    page: int | None = None
    figure: int | None = None
    box: Box | None = None
    page_box: list[float] | None = None
    label: str | None = None


class Observation(NamedTuple):
    """An entry of `observations` in `results.json`. `facts` are its fields, as plain JSON."""

    location: Location
    facts: dict[str, Any]


@dataclasses.dataclass(frozen=True)
class Finding:
    """Evidence for an expert to judge. A subclass adds the pictures that its template shows.

    The report renders it at once with `report/templates/findings/{kind}.html`, and drops it.
    """

    kind: ClassVar[str]
    location: Location

    @property
    def ordinary(self) -> bool:
        """Whether it has a known, innocent cause. The report then folds it away."""
        return False

    @property
    def locations(self) -> list[Location]:
        """Everywhere that it concerns. It is listed under each of these inputs."""
        return [self.location]

    def observations(self) -> Iterator[Observation]:
        yield Observation(self.location, {})


class ScoredPanel(NamedTuple):
    """A blot as the splice detector saw it, flagged or not."""

    location: Location
    score: float
    flagged: bool
    mask: Mask


class NotScreened(NamedTuple):
    """A part of an input that a check could not look at. `reason` is a clause for an editor.

    It is `routine` if no one would expect it to be checked, as with a chart.
    """

    location: Location
    reason: str
    routine: bool = False


class Furniture(NamedTuple):
    """A logo or the like, first seen at `location`, which has now been seen `times` times."""

    location: Location
    times: int


Outcome = Finding | ScoredPanel | NotScreened | Furniture
