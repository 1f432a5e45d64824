"""Gathers the panels of all inputs while they are screened, to look for reuse afterwards."""

import contextlib
import hashlib
import tempfile
from collections.abc import Iterator
from pathlib import Path

from urn_jax.core.planes import scaled
from urn_jax.retrieval.index import indexing
from urn_jax.retrieval.pictures import Origin, Picture, objection
from urn_jax.screening.findings import ScreenedFigure, ScreenedPage

_PHOTO_PIXELS = 36_000


@contextlib.contextmanager
def gathering(folder: Path) -> Iterator[indexing.Writer]:
    """An index that lasts for one run. It lies in `folder`, as confidential as the report."""
    with (
        tempfile.TemporaryDirectory(prefix=".urn-panels-", dir=folder) as scratch,
        indexing.writing(Path(scratch)) as writer,
    ):
        yield writer


def noting(
    writer: indexing.Writer, path: str, pages: Iterator[ScreenedPage]
) -> Iterator[ScreenedPage]:
    """Passes one file's pages on. A picture that the file draws twice, as a logo, counts once."""
    seen = set()
    for page in pages:
        for screened in page.figures:
            figure = screened.figure
            digest = hashlib.sha256(figure.pixels.tobytes()).digest() if screened.panels else b""
            if digest not in seen:
                seen.add(digest)
                writer.add(p for p in _pictures(path, screened) if not objection(p.pixels))
        yield page


def _pictures(path: str, screened: ScreenedFigure) -> Iterator[Picture]:
    """Blots keep their grain. A photograph is known well enough from a small copy."""
    figure, blots = screened.figure, [panel.box for panel in screened.scored]
    for box in screened.panels:
        pixels = box.of(figure.pixels)
        if box not in blots and box.area > _PHOTO_PIXELS:
            pixels = scaled(pixels, (_PHOTO_PIXELS / box.area) ** 0.5)
        yield Picture(Origin(path, figure.page, figure.number, box), pixels)
