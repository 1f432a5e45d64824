"""Blots as white as the page and without a frame, which show only as rows of bands."""

import cv2
import numpy as np

from urn_jax.core.boxes import Box, runs
from urn_jax.panels.layout import components, reduced

_SOFT = 3.0


def is_one_band(grey: np.ndarray, box: Box) -> bool:
    """Whether a rectangle is a band on the bare page: it fades out, where a panel ends."""
    if box.height > max(grey.shape) / 20 or box.grown(4, 4) & Box.around(grey) != box.grown(4, 4):
        return False
    rings = [box.grown(reach, reach).of(grey) for reach in (4, 2, 0, -1, -3)]
    for sides in (np.s_[[0, -1], 1:-1], np.s_[1:-1, [0, -1]]):
        far, near, edge, inside, deep = (float(np.median(ring[sides])) for ring in rings)
        if not (far >= near > edge + 4 and (inside > deep + 4 or edge < 90 < near < 200)):
            return False
    return True


def _softness(grey: np.ndarray) -> float:
    """The width in pixels of the typical edge, from ink to page. Print has one of one or two."""
    steps = np.abs(np.diff(grey.astype(np.float32), axis=0))
    return float((np.ptp(grey) * steps.sum() + 1) / (np.square(steps).sum() + 1))


def band_rows(grey: np.ndarray, taken: list[Box]) -> list[Box]:
    """Rows of three or more soft, dark marks outside the boxes that are `taken`."""
    small, factor = reduced(grey)
    marks = (small < 205).view(np.uint8)
    for box in taken:
        (Box(*(edge // factor for edge in box)).grown(6, 6) & Box.around(small)).of(marks)[:] = 0
    unit = max(max(small.shape) // 150, 5) | 1
    marks = cv2.morphologyEx(marks, cv2.MORPH_OPEN, np.ones((3, unit), np.uint8))
    for box, shape in components(marks, 1):
        around = box.grown(3, 3).scaled(factor).of(grey)
        if box.width < box.height or not around.size or _softness(around) < _SOFT * factor**0.5:
            box.of(marks)[shape] = 0
    joined = cv2.morphologyEx(marks, cv2.MORPH_CLOSE, np.ones((3, 12 * unit + 1), np.uint8))
    joined = cv2.dilate(joined, np.ones((unit, unit), np.uint8))
    return [
        box.scaled(factor) & Box.around(grey)
        for box, _ in components(joined)
        if box.width > 3 * box.height
        and box.height >= max(unit + 6, 12)
        and (len(runs(box.of(marks).max(0) > 0)) >= 3 or box.width > 10 * box.height)
    ]
