"""Places on a page, and the maps that put a picture there."""

from collections.abc import Sequence

import cv2
import numpy as np

from urn_jax.core.images import Pixels

Matrix = np.ndarray
"""A 3×3 affine map of column vectors (x, y, 1)."""
Rect = tuple[float, float, float, float]
"""Left, top, right and bottom, in points from the page's top left corner."""

HAIRLINE = 0.3
"""A gap of fewer points is not seen as one."""
CORNERS = np.array([[0, 1, 1, 0], [0, 0, 1, 1], [1, 1, 1, 1]], float)
"""The outline of the unit square."""
QUARTER_TURN = np.array([[0, -1, 1], [1, 0, 0], [0, 0, 1]], float)
"""Turns the unit square clockwise."""


def affine(a: float, b: float, c: float, d: float, e: float, f: float) -> Matrix:
    """In PDF's order: x' = ax + cy + e and y' = bx + dy + f."""
    return np.array([[a, c, e], [b, d, f], [0, 0, 1]], float)


def coefficients(matrix: Matrix) -> list[float]:
    """The six numbers that `affine` takes."""
    return list(matrix[:2].T.ravel().tolist())


def onto(rect: Sequence[float] | np.ndarray) -> Matrix:
    """Maps the unit square to a rectangle."""
    x0, y0, x1, y1 = rect
    return affine(x1 - x0, 0, 0, y1 - y0, x0, y0)


def is_flat(matrix: Matrix) -> bool:
    """Whether it maps everything to a line or a point, and so has no inverse."""
    return not abs(np.linalg.det(matrix)) > 1e-12


def bounds(matrix: Matrix, points: np.ndarray = CORNERS) -> Rect:
    """The rectangle around some mapped points, by default those of the unit square."""
    xs, ys, _ = (matrix @ points).tolist()
    return min(xs), min(ys), max(xs), max(ys)


def hull(places: Sequence[Sequence[float] | np.ndarray] | np.ndarray) -> Rect:
    """The rectangle around some others."""
    edges = np.asarray(places)
    (x0, y0), (x1, y1) = edges[:, :2].min(0).tolist(), edges[:, 2:].max(0).tolist()
    return x0, y0, x1, y1


def overlaps(places: np.ndarray, place: Rect | np.ndarray) -> np.ndarray:
    """The width and height that each of `places` shares with `place`. A gap is negative."""
    return np.minimum(places[..., 2:], place[2:]) - np.maximum(places[..., :2], place[:2])


def warped(picture: np.ndarray, to_plane: Matrix, size: tuple[int, int]) -> np.ndarray:
    """A picture on a plane of zeros of that `size`. `to_plane` starts from its unit square."""
    height, width = picture.shape[:2]
    # OpenCV puts whole numbers at the centres of pixels.
    from_pixels = np.linalg.inv(onto((-0.5, -0.5, width - 0.5, height - 0.5)))
    matrix = onto((-0.5, -0.5, 0.5, 0.5)) @ to_plane @ from_pixels
    return cv2.warpAffine(picture, matrix[:2], size, flags=cv2.INTER_NEAREST)


def placed(
    pixels: Pixels, to_page: Matrix, clips: Sequence[np.ndarray] = ()
) -> tuple[Pixels, Matrix] | None:
    """What a reader sees of a picture, to the nearest quarter turn, and that part's own map.

    None if it is nothing.

    Args:
        to_page: From the picture's unit square, y downwards, to the page.
        clips: Outlines on the page, as (3, n) points. Only what is within the bounds of each shows.
    """
    if is_flat(to_page):
        return None
    from_page, size = np.linalg.inv(to_page), np.array(pixels.shape[1::-1])
    windows = np.array([(0, 0, 1, 1), *(bounds(from_page, clip) for clip in clips)])
    x0, y0 = np.rint(windows[:, :2].max(0).clip(0, 1) * size).astype(int)
    x1, y1 = np.rint(windows[:, 2:].min(0).clip(0, 1) * size).astype(int)
    if x1 <= x0 or y1 <= y0:
        return None
    pixels, frame = pixels[y0:y1, x0:x1], to_page @ onto([*((x0, y0) / size), *((x1, y1) / size)])
    if abs(frame[0, 0]) < abs(frame[1, 0]):
        pixels, frame = pixels.swapaxes(0, 1), frame[:, [1, 0, 2]]
    if frame[0, 0] < 0:
        pixels, frame = pixels[:, ::-1], frame @ onto((1, 0, 0, 1))
    if frame[1, 1] < 0:
        pixels, frame = pixels[::-1], frame @ onto((0, 1, 1, 0))
    return np.ascontiguousarray(pixels), frame
