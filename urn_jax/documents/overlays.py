"""What the readers share in comparing a page with its stored pictures."""

import cv2
import numpy as np

from urn_jax.core.images import Pixels
from urn_jax.documents.pages import OPAQUE, SMALLEST_PICTURE, Figure, Page, Unreadable

NOT_SHOWN = "the file stores this picture, but it is not shown: {}"

# Pixels to a point. The first resolves a hairline, and the second a line of a tenth of a point.
_COARSEST, _FINEST = 2, 10
_LONGEST_SIDE = 2000  # Keeps a poster's planes to some tens of megabytes.
_SOLID_SHARE = 0.3  # Lettering, arrows and lines with shadows fill less of their pictures.
_BURIED_SHARE = 0.98  # What is left of a picture beyond this is the rounding of its edges.
_FLAT_LEVELS = 4  # JPEG leaves this much ripple in one colour.


def without_buried(page: Page) -> Page:
    """Lists a picture that lies wholly under others, or under a copy of itself, as not shown."""
    buried = [
        figure
        for figure in page.figures
        if figure.overlay
        and not figure.is_drawing
        and figure.overlay.absent.mean() >= _BURIED_SHARE
    ]
    reason = NOT_SHOWN.format("another picture lies over it")
    listed = [Unreadable(reason, figure.place, figure.label) for figure in buried]
    shown = [figure for figure in page.figures if figure not in buried]
    return Page(page.number, shown, page.unreadable + listed)


def is_plain(figure: Figure) -> bool:
    """Whether a stored picture only serves as a line or a box: it is thin, or of one colour."""
    pixels = figure.pixels
    if min(pixels.shape[:2]) < SMALLEST_PICTURE:
        return True
    # Most pictures give themselves away in one row.
    parts = pixels[None, len(pixels) // 2], pixels
    return all(np.ptp(part, axis=(0, 1)).max() <= _FLAT_LEVELS for part in parts)


def is_mostly_clear(alpha: np.ndarray) -> bool:
    """Whether a picture with this opacity serves as a drawing too."""
    return bool(np.mean(alpha >= OPAQUE) < _SOLID_SHARE)


def opacity(over_black: Pixels, over_white: Pixels) -> np.ndarray:
    """Of something painted on two grounds: 255 − (over white − over black), in any blend mode."""
    red, green, blue = cv2.split(cv2.absdiff(over_white, over_black))
    return np.asarray(255 - np.maximum(np.maximum(red, green), blue))


def resolution(figure: Figure) -> tuple[tuple[int, int], float]:
    """The size of the overlay of a figure, and its pixels to a point."""
    assert figure.frame is not None
    extent = np.hypot(*figure.frame[:2, :2])
    scale = min(np.clip(figure.scale, _COARSEST, _FINEST), _LONGEST_SIDE / extent.max())
    across, down = np.rint(extent * scale).clip(1).astype(int).tolist()
    return (across, down), float(scale)
