"""Frames, dividing lines and gaps: the drawn lines at which a picture ends.

Only a line with two sides divides a picture. A bare step in tone is what a splice looks like, and
must stay inside its panel.
"""

import cv2
import numpy as np

from urn_jax.core.boxes import Box, runs

MIN_SIDE = 10
WHITE = 246


def _spread(lines: np.ndarray, share: float) -> tuple[np.ndarray, np.ndarray]:
    """Each row's darkest and lightest values, leaving out `share` of them at either end."""
    ordered = np.sort(lines[:, :: 1 + lines.shape[1] // 256], 1).astype(np.int16)
    skipped = int(share * ordered.shape[1])
    return ordered[:, skipped], ordered[:, -1 - skipped]


def _dividers(grey: np.ndarray, thickest: int) -> np.ndarray:
    """Which rows are part of a dark rule or of a white gap that crosses the whole picture."""
    grey = np.ascontiguousarray(grey[:, :: 1 + grey.shape[1] // 256])
    darkest, lightest = _spread(grey, 0.03)
    reach = np.ones((thickest + 1 | 1, 1), np.uint8)
    ridge = cv2.morphologyEx(grey, cv2.MORPH_BLACKHAT, reach)
    rule = (lightest - darkest < 60) & (lightest < 190) & ((ridge > 30).mean(1) > 0.6)
    rule &= ((ridge > 15) | (grey < 50)).mean(1) > 0.97
    for start, stop in (*runs(darkest >= 225), *runs(darkest >= 250)):
        sides = grey[[max(start - 2, 0), min(stop + 1, len(grey) - 1)]].astype(np.int16)
        gap = grey[start:stop].max(0)
        level = np.median(gap) >= WHITE or stop - start <= 2
        contrast = 5 if np.median(gap) >= 253 else 14
        rule[start:stop] |= level and ((gap - sides > contrast).mean(1) > 0.9).all()
    return rule


def divide(grey: np.ndarray, box: Box, thickest: int) -> list[Box]:
    """The pieces of `box` between rules and gaps, each without its frame."""
    box = unframe(grey, box, thickest)
    if min(box.width, box.height) < MIN_SIDE:
        return []
    for axis in (0, 1):
        dividers = _dividers(box.of(grey).swapaxes(0, axis), thickest)
        if dividers[MIN_SIDE // 2 : -MIN_SIDE // 2].any():
            # Each piece keeps a row of its divider, so that `unframe` finds the soft edge.
            pieces = [
                box.span(axis, max(start - 1, 0), min(stop + 1, len(dividers)))
                for start, stop in runs(~dividers)
                if stop - start >= MIN_SIDE
            ]
            if box not in pieces:
                return [part for piece in pieces for part in divide(grey, piece, thickest)]
    return [box]


def _border(grey: np.ndarray, thickest: int) -> int:
    """How many rows at the top are frame or page, with the blur that follows them."""
    depth = min(thickest + 3, len(grey) // 3)
    margin = min(thickest, grey.shape[1] // 5)
    top = grey[: depth + 2, margin : grey.shape[1] - margin].astype(np.int16)
    if len(top) < 3:
        return 0
    darkest, lightest = _spread(top, 0.12)
    step = top[2:] - top[:-2]
    # Where a band touches a dark frame, there is no step.
    lighter = ((step > 10) | (top[2:] < 60)).mean(1) > 0.85
    lighter &= ((step > 20).mean(1) > 0.4) & (lightest[:-2] - darkest[:-2] < 70)
    darker = ((step < -5).mean(1) > 0.8) & (darkest[:-2] > 215)
    ends = np.flatnonzero(lighter | darker)
    return int(ends[-1]) + 2 if len(ends) else 0


def unframe(grey: np.ndarray, box: Box, thickest: int) -> Box:
    inside = box.of(grey)
    top, bottom, left, right = (
        _border(side, thickest) for side in (inside, inside[::-1], inside.T, inside.T[::-1])
    )
    return Box(box.x0 + left, box.y0 + top, box.x1 - right, box.y1 - bottom)
