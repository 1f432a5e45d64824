"""Runs the checks over the inputs of one run."""

import contextlib
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from urn_jax.core.boxes import Box
from urn_jax.core.progress import Progress
from urn_jax.detector.detector import Detector
from urn_jax.screening.check import Check, Setup
from urn_jax.screening.checks import CHECKS
from urn_jax.screening.findings import Location, NotScreened, Outcome
from urn_jax.screening.furniture import Repeats
from urn_jax.screening.pages import SplitFigure, SplitPage, rounded, split_pages

REST = "plots, diagrams and text between the panels are not screened"
NONE_FOUND = (
    "no blot or gel was found here; if there is one, crop it and use --panel, "
    "or draw its box in urn app"
)
UNCLAIMED = "a part that looks like a picture, but is in no panel that was found"
NO_PICTURES = "the file stores no picture; vector graphics are not screened"

# Where panels fill more of a figure than this, the rest is only the gaps between them.
_FILLED = 0.7


class ScreenedPage(NamedTuple):
    """`figures` leaves out the repeats of furniture."""

    number: int | None
    figures: list[SplitFigure]
    results: list[Outcome]


class Screening:
    """The checks of one run. `screening` makes one."""

    def __init__(self, checks: Sequence[Check]) -> None:
        self._checks = checks

    def pages(self, path: str, pages: Iterable[SplitPage]) -> Iterator[ScreenedPage]:
        """Screens the pages of one input, as they come."""
        empty, repeats = True, Repeats()
        for page in pages:
            figures, furniture = repeats.sort_out(page)
            results = [result for check in self._checks for result in check.page(page)]
            results += [part for figure in figures for part in _left_out(figure)]
            for reason, place, label in page.source.unreadable:
                here = Location(path, page.source.number, page_box=rounded(place), label=label)
                results.append(NotScreened(here, reason))
            empty &= not (page.figures or results)
            yield ScreenedPage(page.source.number, figures, [*results, *furniture])
        if empty:
            yield ScreenedPage(None, [], [NotScreened(Location(path), NO_PICTURES)])

    def file(self, path: str, *, as_panel: bool = False) -> Iterator[ScreenedPage]:
        """Screens one input page by page. With `as_panel`, an image file is one blot."""
        return self.pages(path, split_pages(path, as_panel=as_panel))

    def finish(self) -> Iterator[Outcome]:
        """What the checks find across pages and inputs."""
        for check in self._checks:
            yield from check.finish()


@contextlib.contextmanager
def screening(
    detector: Detector,
    folder: Path | None = None,
    *,
    checks: Sequence[type[Check]] = CHECKS,
    index: Path | None = None,
    progress: Progress = lambda items, total: items,
) -> Iterator[Screening]:
    """Scratch files hold the manuscripts' panels, so `folder` should be as private as they."""
    with (
        tempfile.TemporaryDirectory(prefix=".urn-panels-", dir=folder) as scratch,
        contextlib.ExitStack() as cleanup,
    ):
        setup = Setup(detector, Path(scratch), cleanup, index, progress)
        yield Screening([check(setup) for check in checks])


def _left_out(figure: SplitFigure) -> Iterator[NotScreened]:
    for box in figure.unclaimed:
        yield NotScreened(figure.at(box), UNCLAIMED)
    whole = Box.around(figure.pixels)
    if sum(panel.box.area for panel in figure.panels) < _FILLED * whole.area:
        yield NotScreened(figure.at(whole), REST if figure.panels else NONE_FOUND, routine=True)
