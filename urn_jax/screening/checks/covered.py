"""Blots of which the page hides a part under an opaque shape."""

import dataclasses
from collections.abc import Iterator

import cv2
import numpy as np

from urn_jax.core.boxes import Box
from urn_jax.core.images import Mask, Pixels
from urn_jax.core.planes import smooth
from urn_jax.documents.pages import Figure, fitted
from urn_jax.screening import declared
from urn_jax.screening.check import Check
from urn_jax.screening.findings import Finding
from urn_jax.screening.pages import SplitPage

# A line or gap that divides a blot is up to a quarter as wide as the blot is high, within these
# bounds in points. A lane is wider.
_GAP_SHARE, _GAP_POINTS = 0.25, (4, 10)
_SPANNING = 0.8  # The share of a blot's height or width that such a line runs through.
_TRIM = 0.15  # A mask that goes no deeper than this share of a blot only tidies its edge.
_POINTER_POINTS = 12  # Arrowheads, stars and bold letters are no thicker.
_BOXLIKE = 0.72  # They fill less of the rectangle around them. An ellipse fills 0.79.
_BAND_LEVELS = 20  # A band differs from the background by this much, and by `_BAND_SIGMAS`.
_BAND_SIGMAS = 4
_SMALLEST_BAND = 4  # In square points.
_SMALLEST_SHAPE = 12  # Likewise. A smaller patch is a dot, or the place where two strokes meet.
_LARGE = 0.05  # Over this share of a blot, a shape is reported even with no band beneath it.


@dataclasses.dataclass(frozen=True)
class Covered(Finding):
    """The blot as it is stored, as the page shows it, and the shapes that make the difference."""

    kind = "covered"
    pixels: Pixels
    shown: Pixels
    cover: Mask


class CoveredCheck(Check):
    def page(self, page: SplitPage) -> Iterator[Covered]:
        for figure in (figure for figure in page.figures if not figure.source.is_drawing):
            for box in (panel.box for panel in figure.panels if panel.kind == "blot"):
                if (mask := cover(figure.source, box)).any():
                    stored, shown = box.of(figure.pixels), figure.source.as_shown(box)
                    yield Covered(figure.at(box), stored, shown, mask)


def cover(figure: Figure, blot: Box) -> Mask:
    """The opaque shapes over a blot that hide a band, or a large part from within.

    Lines, gaps, lettering, arrowheads and masks that tidy an edge are how figures are drawn.
    """
    overlay = figure.overlay_of(blot)
    if overlay is None or not (solid := declared.solid(overlay) & ~overlay.absent).any():
        return np.zeros((blot.height, blot.width), bool)
    bands = fitted(_bands(blot.of(figure.pixels)), Box.around(solid))
    count, numbers = cv2.connectedComponents(solid.view(np.uint8))
    found = np.zeros_like(solid)
    for number in range(1, count):
        if _hides(shape := numbers == number, bands, overlay.scale):
            found |= shape
    return fitted(found, blot)


def _bands(pixels: Pixels) -> Mask:
    """Where a blot stands out from its background, darker or lighter."""
    grey = smooth(pixels.mean(-1, dtype=np.float32), 1)
    deviation = grey - np.median(grey)
    # Bands lie on the side where the values stray furthest, and only noise lies on the other.
    signal = deviation if deviation.max() > -deviation.min() else -deviation
    noise = np.sqrt(np.mean(np.square(signal[signal <= 0])))
    return np.asarray(signal > max(_BAND_LEVELS, _BAND_SIGMAS * noise))


def _hides(shape: Mask, bands: Mask, scale: float) -> bool:
    """Whether one opaque shape hides part of a blot. `scale` is in pixels to a point."""
    if np.count_nonzero(shape) < _SMALLEST_SHAPE * scale**2:
        return False
    whole, extent = Box.around(shape), Box.bounding(shape)
    inner = whole.grown(-round(_TRIM * whole.width), -round(_TRIM * whole.height))
    padded = np.pad(shape, 1).view(np.uint8)
    thickness = 2 * cv2.distanceTransform(padded, cv2.DIST_L2, 3).max() / scale
    widest_gap = np.clip(_GAP_SHARE * min(shape.shape) / scale, *_GAP_POINTS)
    spans = max(extent.width / whole.width, extent.height / whole.height) >= _SPANNING
    hidden = np.count_nonzero(shape & bands)
    if spans and thickness <= widest_gap and hidden <= np.count_nonzero(bands) / 2:
        return False
    _, (length, breadth), _ = cv2.minAreaRect(cv2.findNonZero(padded))
    if thickness <= _POINTER_POINTS and shape.sum() < _BOXLIKE * (length + 1) * (breadth + 1):
        return False
    if hidden >= _SMALLEST_BAND * scale**2:
        return True
    return bool(not spans and inner.of(shape).sum() >= _LARGE * whole.area)
