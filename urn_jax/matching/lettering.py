"""What an author drew on a picture: labels, scale bars, arrows, frames, axes and gates.

These recur in pictures that have nothing else in common, so they are no evidence.
"""

import cv2
import numpy as np

from urn_jax.core.images import Mask, Pixels

# A stroke is thinner than this many pixels, or than this share of the picture's shorter side.
_STROKE, _STROKE_SHARE = 7, 1 / 25
# Labels lie within this share of the height from the top or bottom, or of the width from a side.
_TOP_AND_BOTTOM, _SIDES = 0.22, 0.08
# Grey levels that a drawn stroke crosses within 3 pixels: there, and anywhere else.
_STEP_AT_THE_EDGE, _STEP = 90, 150
# A stroke is also so many times sharper than this share of the middle, which is the picture itself.
# In a dot plot nothing is, and then only a thin stroke at the edge counts, with the third step.
_SHARPER, _OWN_SHARPNESS, _ALWAYS_DRAWN = 1.3, 0.97, 200
# Ink is pure: some channel of it is above the first level, or below the second.
_WHITE, _BLACK = 180, 70
# A line runs across or down for this share of the picture, and stands out by so many grey levels.
_LINE, _LINE_CONTRAST = 0.2, 30
# A frame, or what the panel's box left of it, and the reach of JPEG's ringing around a stroke.
FRAME, _RINGING = 2, 3


def _square(side: int) -> np.ndarray:
    return np.ones((side, side), np.uint8)


def frame(pixels: Pixels) -> Mask:
    """The outermost pixels, which may hold part of a frame."""
    marked = np.ones(pixels.shape[:2], bool)
    marked[FRAME:-FRAME, FRAME:-FRAME] = False
    return marked


def lettering(pixels: Pixels) -> Mask:
    """Errs on the side of marking too much."""
    height, width = pixels.shape[:2]
    # The brightest channel shows a coloured label on black, and the darkest shows it on white.
    channels = cv2.split(pixels)
    brightest = cv2.max(cv2.max(channels[0], channels[1]), channels[2])
    darkest = cv2.min(cv2.min(channels[0], channels[1]), channels[2])
    stroke = _square(max(_STROKE, round(_STROKE_SHARE * min(height, width))) | 1)
    light = (cv2.morphologyEx(brightest, cv2.MORPH_TOPHAT, stroke) > _STEP_AT_THE_EDGE) & (
        brightest > _WHITE
    )
    dark = (cv2.morphologyEx(darkest, cv2.MORPH_BLACKHAT, stroke) > _STEP_AT_THE_EDGE) & (
        darkest < _BLACK
    )
    thin = cv2.dilate((light | dark).view(np.uint8), _square(3)) > 0
    steps = cv2.max(
        *(cv2.morphologyEx(p, cv2.MORPH_GRADIENT, _square(3)) for p in (brightest, darkest))
    )
    y, x = round(_TOP_AND_BOTTOM * height), round(_SIDES * width)
    middle = np.s_[y : height - y, x : width - x]
    own = _SHARPER * np.quantile(steps[middle], _OWN_SHARPNESS)
    drawn = (steps > np.clip(own, _STEP_AT_THE_EDGE, _ALWAYS_DRAWN)) & thin
    drawn[middle] = False
    drawn |= steps > max(own, _STEP)
    for axis, length in enumerate((height, width)):
        along = np.ones(np.roll((max(round(_LINE * length), 15), 1), axis), np.uint8)
        for operation in (cv2.MORPH_TOPHAT, cv2.MORPH_BLACKHAT):
            ridge = cv2.morphologyEx(darkest, operation, np.ones(np.roll((1, 5), axis), np.uint8))
            drawn |= cv2.morphologyEx(ridge, cv2.MORPH_OPEN, along) > _LINE_CONTRAST
    return (cv2.dilate(drawn.view(np.uint8), _square(2 * _RINGING + 1)) > 0) | frame(pixels)
