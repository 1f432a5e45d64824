"""Stored pictures, turned and cropped as a page shows them, but never resampled."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from urn_jax.core.images import Pixels

Matrix = np.ndarray
"""A 3×3 affine map of column vectors (x, y, 1)."""
Rect = tuple[float, float, float, float]
"""Left, top, right and bottom, in points from the page's top left corner."""

_CORNERS = np.array([[0, 1, 0, 1], [0, 0, 1, 1], [1, 1, 1, 1]], float)


class Piece(NamedTuple):
    """`place` is None where the format has no page layout."""

    pixels: Pixels
    place: Rect | None = None


class Unreadable(NamedTuple):
    """A picture that a sound document holds in a form that cannot be screened."""

    reason: str


def affine(a: float, b: float, c: float, d: float, e: float, f: float) -> Matrix:
    """In PDF's order: x' = ax + cy + e and y' = bx + dy + f."""
    return np.array([[a, c, e], [b, d, f], [0, 0, 1]], float)


def onto(rect: Sequence[float]) -> Matrix:
    """Maps the unit square to a rectangle."""
    x0, y0, x1, y1 = rect
    return affine(x1 - x0, 0, 0, y1 - y0, x0, y0)


def bounds(matrix: Matrix, points: np.ndarray = _CORNERS) -> Rect:
    """The rectangle around some mapped points, by default those of the unit square."""
    xs, ys, _ = (matrix @ points).tolist()
    return min(xs), min(ys), max(xs), max(ys)


def shown(pixels: Pixels, to_page: Matrix, clips: Sequence[np.ndarray] = ()) -> Piece | None:
    """What a reader sees of a picture, to the nearest quarter turn. None if that is nothing.

    Args:
        to_page: From the picture's unit square, y downwards, to the page.
        clips: Outlines on the page, as (3, n) points. Only what is within the bounds of each shows.
    """
    if not abs(np.linalg.det(to_page)) > 1e-12:
        return None
    from_page, size = np.linalg.inv(to_page), np.array(pixels.shape[1::-1])
    windows = np.array([(0, 0, 1, 1), *(bounds(from_page, clip) for clip in clips)])
    x0, y0 = np.rint(windows[:, :2].max(0).clip(0, 1) * size).astype(int)
    x1, y1 = np.rint(windows[:, 2:].min(0).clip(0, 1) * size).astype(int)
    if x1 <= x0 or y1 <= y0:
        return None
    pixels = pixels[y0:y1, x0:x1]
    across, down = to_page[:2, 0], to_page[:2, 1]
    if abs(across[0]) < abs(across[1]):
        pixels, across, down = pixels.swapaxes(0, 1), down, across
    pixels = pixels[:: -1 if down[1] < 0 else 1, :: -1 if across[0] < 0 else 1]
    window = onto([*((x0, y0) / size), *((x1, y1) / size)])
    return Piece(np.ascontiguousarray(pixels), bounds(to_page @ window))


def outline(matrix: Matrix) -> np.ndarray:
    """The mapped unit square, as a clip."""
    return np.asarray(matrix @ _CORNERS)
