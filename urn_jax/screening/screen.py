"""Runs the checks over the inputs of one run."""

import contextlib
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from urn_jax.core.boxes import Box
from urn_jax.detector.detector import Detector
from urn_jax.screening.check import Check, Progress, Setup
from urn_jax.screening.checks import CHECKS
from urn_jax.screening.findings import Location, NotScreened, Result
from urn_jax.screening.pages import SplitFigure, rounded, split_pages

REST = "no other blot or gel was found here; plots, diagrams and text are not screened"
NONE_FOUND = "no blot or gel was found here; if there is one, crop it and use --panel"
NO_PICTURES = "the file stores no picture; vector graphics are not screened"


class ScreenedPage(NamedTuple):
    figures: list[SplitFigure]
    results: list[Result]


class Screening:
    """The checks of one run. `screening` makes one."""

    def __init__(self, checks: Sequence[Check]) -> None:
        self._checks = checks

    def file(self, path: str, *, as_panel: bool = False) -> Iterator[ScreenedPage]:
        """Screens one input page by page. With `as_panel`, an image file is one blot."""
        empty = True
        for page in split_pages(path, as_panel=as_panel):
            results = [result for check in self._checks for result in check.page(page)]
            results += [part for figure in page.figures for part in _left_out(figure)]
            for reason, place, label in page.source.unreadable:
                here = Location(path, page.source.number, page_box=rounded(place), label=label)
                results.append(NotScreened(here, reason))
            empty &= not (page.figures or results)
            yield ScreenedPage(page.figures, results)
        if empty:
            yield ScreenedPage([], [NotScreened(Location(path), NO_PICTURES)])

    def finish(self) -> Iterator[Result]:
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
    """Scratch files hold the manuscripts' panels, so they lie in `folder`, with the report."""
    with (
        tempfile.TemporaryDirectory(prefix=".urn-panels-", dir=folder) as scratch,
        contextlib.ExitStack() as cleanup,
    ):
        setup = Setup(detector, Path(scratch), cleanup, index, progress)
        yield Screening([check(setup) for check in checks])


def _left_out(figure: SplitFigure) -> Iterator[NotScreened]:
    whole = Box.around(figure.pixels)
    if sum(panel.box.area for panel in figure.panels) < 0.7 * whole.area:
        has_blot = any(panel.kind == "blot" for panel in figure.panels)
        yield NotScreened(figure.at(whole), REST if has_blot else NONE_FOUND)
