"""From the network's map of cores to rectangles."""

from collections.abc import Iterator

import cv2
import numpy as np

from urn_jax.core.boxes import Box, runs

# A row divides a shape if it holds under this share of the fullest. An inset can take half.
_DIVIDE = 0.25


def components(mask: np.ndarray) -> Iterator[tuple[Box, np.ndarray]]:
    """The box of each connected part of a boolean mask, and its shape within that box."""
    _, labels, stats, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8), connectivity=4)
    for label, (x, y, width, height, _) in enumerate(stats[1:].tolist(), 1):
        box = Box(x, y, x + width, y + height)
        yield box, box.of(labels) == label


def _rectangles(shape: np.ndarray, box: Box) -> Iterator[Box]:
    """Cuts a shape at its nearly empty rows and columns, again and again.

    Whole rows vote, so a leak between two cores does not join them, nor a nick divide one.
    """
    for axis in (0, 1):
        profile = box.of(shape).mean(1 - axis)
        spans = runs(profile > _DIVIDE * profile.max())
        if spans != [(0, len(profile))]:
            for span in spans:
                yield from _rectangles(shape, box.span(axis, *span))
            return
    yield box


def _extent(core: np.ndarray, start: int, stop: int) -> tuple[float, float]:
    """Rows `start` to `stop`, to a fraction of a cell: a row counts by its share of the next."""
    profile = np.pad(core.mean(1), 1)[start : stop + 2]
    top, bottom = (np.minimum(p[:2] / p[1:4].max(), 1).sum() for p in (profile, profile[::-1]))
    return start + 1 - float(top), stop - 1 + float(bottom)


def find_cores(core: np.ndarray) -> Iterator[tuple[Box, np.ndarray]]:
    """Each core's cells, and its x0, y0, x1, y1 in fractions of a cell."""
    for outer, shape in components(core > 0.5):
        for part in _rectangles(shape, Box.around(shape)):
            box = part.within(outer)
            y0, y1 = _extent(core[:, box.x0 : box.x1], box.y0, box.y1)
            x0, x1 = _extent(core[box.y0 : box.y1].T, box.x0, box.x1)
            yield box, np.array([x0, y0, x1, y1])
