"""Reads a mask: a file that marks some pixels on a plain ground, in whatever colours.

The colours say which is the ground: white under a colour, and otherwise the darker one. Where that
would make the marks surround the ground, as with a black line on white, the two change places.
"""

import cv2
import numpy as np
from jaxtyping import UInt8

from urn_jax.core.errors import InputError
from urn_jax.core.images import Mask, Pixels, Source, read_frames

Levels = UInt8[np.ndarray, "height width"]

# Levels this close look alike: near zero they are class numbers, and elsewhere noise.
_FAINT = 32
# The commonest level of a mask fills half of it, or a little less after JPEG or smoothing.
_FLAT_SHARE = 0.25
# A splice rarely leaves less than a tenth of its host, unless that frames it.
_LARGEST_REGION = 0.9
# A colour that holds all four corners and this much of the area is the ground.
_MOSTLY = 2 / 3


def read_mask(source: Source) -> Mask:
    """True where a mask is marked. A file of one colour, whichever it is, marks nothing.

    It may hold 0/1, 0/255, class numbers, a palette, colours, a colour map or a transparent layer.

    Raises:
        InputError: The file is unreadable, is no mask, or could be meant either way round.
    """
    pixels = next(read_frames(source, background=0))
    if not _distance(pixels, pixels[0, 0]).any():
        # Black marks on a transparent layer differ from it only in opacity.
        pixels = 255 - cv2.absdiff(next(read_frames(source, background=255)), pixels)
    try:
        return _marked(pixels)
    except ValueError as error:
        raise InputError(f"{'mask' if isinstance(source, bytes) else source}: {error}") from error


def _marked(pixels: Pixels) -> Mask:
    grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    if np.bincount(grey.ravel()).max() < _FLAT_SHARE * grey.size:
        raise ValueError("not a mask: it has no plain ground. Give the marks without the picture")
    dark, light = (pixels.reshape(-1, 3)[i] for i in (grey.argmin(), grey.argmax()))
    on_white = np.ptp(dark) > _FAINT and light.min() > 255 - _FAINT
    ground, other = (light, dark) if on_white else (dark, light)
    marks = _unlike(pixels, ground)
    return _unlike(pixels, other) if _is_ground(marks, np.ptp(light) > _FAINT) else marks


def _distance(pixels: Pixels, colour: np.ndarray) -> Levels:
    """The largest difference from `colour` in any channel."""
    red, green, blue = cv2.split(cv2.absdiff(pixels, (*colour.tolist(), 0)))
    return np.maximum(np.maximum(red, green), blue)


def _unlike(pixels: Pixels, ground: np.ndarray) -> Mask:
    """Pixels over half-way from the ground, which allows for JPEG's ringing and smoothed edges."""
    distance = _distance(pixels, ground)
    if pixels.max() < _FAINT:
        return distance > 0
    return distance > max(distance.max(), _FAINT) / 2


def _is_ground(marks: Mask, bright_colour: bool) -> bool:
    """Whether what the colours call marks lies as a ground does: all round the rest.

    Black and white serve as both mark and ground. A `bright_colour` on a dark ground does not.
    """
    area = marks.mean()
    border = np.concatenate([marks[0], marks[-1], marks[:, 0], marks[:, -1]]).mean()
    corners = marks[[0, 0, -1, -1], [0, -1, 0, -1]].sum()
    nearly_all = area > _LARGEST_REGION and border > 0.5
    if nearly_all and corners >= 3:
        return True
    if bright_colour:
        return False
    if border == 1 or (corners == 4 and area > _MOSTLY):
        return True
    if nearly_all or (corners >= 3 and area > 0.5):
        raise ValueError(
            f"one colour has {area:.0%} of the mask and most of its edge, so it could be the "
            "splice or the ground. Mark the splice in red on black"
        )
    return False
