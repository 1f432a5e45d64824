"""The pictures that a file contributes, as a query or to an index."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from urn_jax.core.boxes import Box
from urn_jax.core.images import Pixels
from urn_jax.documents.figures import is_document, read_pages
from urn_jax.matching.descriptors import BLOCK, WORKING_PIXELS
from urn_jax.panels.finder import find_panels

# A range of fewer grey levels is rounding noise.
_FLAT = 3
# A figure has this share of pixels above the level of paper, and panels under this share of it.
_PAPER, _PAPER_SHARE, _A_PART = 247, 0.1, 0.5


class Origin(NamedTuple):
    """Where a picture is from. `box` is in the pixels of its figure."""

    path: str
    page: int | None
    figure: int
    box: Box


class Picture(NamedTuple):
    origin: Origin
    pixels: Pixels


def objection(pixels: Pixels) -> str | None:
    """Why a picture cannot be matched, if it cannot."""
    if min(pixels.shape[:2]) < BLOCK:
        return f"under {BLOCK} pixels across: too small to match"
    if (pixels.max((0, 1)) - pixels.min((0, 1))).max() < _FLAT:
        return "one flat colour: there is nothing to match"
    return None


def _panels_of_figure(pixels: Pixels) -> list[Box]:
    """Of an image file that is a large figure. A photograph or a scan gives none."""
    is_reduced = pixels[..., 0].size > WORKING_PIXELS
    on_paper = (pixels[::4, ::4].min(-1) > _PAPER).mean() > _PAPER_SHARE
    panels = find_panels(pixels).panels if is_reduced and on_paper else []
    return [box for box, _ in panels if box.area < _A_PART * pixels[..., 0].size]


def pictures_in(path: str, *, split_figures: bool = False) -> Iterator[Picture]:
    """A document's panels, or each frame of an image file.

    With `split_figures`, a frame that is a figure is followed by its panels, which its working copy
    would show too small.
    """
    number = 0
    for page in read_pages(path):
        for number, figure in enumerate(page.figures, number + 1):  # noqa: B020
            pixels = figure.pixels
            if is_document(path):
                boxes = [panel.box for panel in find_panels(pixels).panels]
            else:
                boxes = [Box.around(pixels), *(_panels_of_figure(pixels) if split_figures else ())]
            for box in boxes:
                yield Picture(Origin(path, page.number, number, box), box.of(pixels))


def compressed(pixels: Pixels) -> bytes:
    """Grey pictures are kept exactly, since a blot is known by its faint background."""
    if (pixels[..., 1:] == pixels[..., :1]).all():
        return cv2.imencode(".png", pixels[..., 0])[1].tobytes()
    options = cv2.IMWRITE_JPEG_QUALITY, 97, cv2.IMWRITE_JPEG_SAMPLING_FACTOR, 0x111111
    return cv2.imencode(".jpg", pixels[..., ::-1], options)[1].tobytes()


def decoded(data: bytes) -> Pixels:
    """The reverse of `compressed`."""
    pixels = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR_RGB)
    if pixels is None:
        raise ValueError("a stored picture cannot be decoded")
    return pixels
