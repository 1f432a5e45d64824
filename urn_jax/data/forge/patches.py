"""Edits inside a panel: a free patch, or one band pasted, erased or retoned.

The edits of single bands are those that Rossner and Yamada (2004) describe, and that RSIID's
copy-move, cleaning and retouching classes imitate.
"""

import cv2
import numpy as np

from urn_jax.core.planes import smooth
from urn_jax.data.degradations import to_uint8
from urn_jax.data.forge.pasting import Piece, least_visible, toned_like, with_own_history
from urn_jax.data.forge.sources import Bench, busy_corner
from urn_jax.data.forge.tools import (
    DARK,
    Point,
    Rng,
    Shape,
    Tones,
    anywhere,
    background,
    between,
    blank,
    chance,
    grain,
    ink,
    log_uniform,
    moved,
    outline,
    pick,
    weighted,
)

# The ranges of the least step, in grey levels. A short seam needs more than a long one.
_FAINTEST_PATCH, _FAINTEST_BAND = (1.0, 6.0), (1.5, 8.0)
_ON_A_BAND = 0.7
# A band's selection is at most so many pixels high. Larger edits are free patches.
_TALLEST_BAND = 70


def _marquee(rng: Rng) -> np.ndarray:
    return np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]])


def _lasso(rng: Rng, corners: int = 32) -> np.ndarray:
    """From an ellipse to a rounded box, drawn by an unsteady hand."""
    angles = np.linspace(0, 2 * np.pi, corners, endpoint=False)
    wobble = sum(rng.normal(0, 0.06) * np.sin(k * angles + rng.uniform(0, 7)) for k in (2, 3, 5))
    circle = np.stack([np.cos(angles), np.sin(angles)], 1)
    rounded = np.sign(circle) * np.abs(circle) ** pick(rng, (1, rng.uniform(0.3, 1)))
    return rounded * np.reshape(1 + wobble * chance(rng, 0.7), (-1, 1))


def _polygon(rng: Rng) -> np.ndarray:
    return _lasso(rng, between(rng, 5, 9))


_SELECTIONS = {_marquee: 5, _lasso: 4, _polygon: 1}


def _selection(rng: Rng, host: Tones, centre: Point, size: tuple[float, float]) -> np.ndarray:
    """A region of about `size` rows and columns, which may run off the edge but never fills all."""
    size = min(size[0], 0.9 * host.shape[0]), min(size[1], 0.6 * host.shape[1])
    points = centre[::-1] + weighted(rng, _SELECTIONS)(rng) * size[::-1] / 2
    return cv2.fillPoly(blank(host), [points.round().astype(np.int32)], 1)


def free_patch(rng: Rng, host: Tones, bench: Bench, start: int) -> Piece:
    """Any part of another picture, inside a marquee or a lasso."""
    shape = height, width = host.shape[:2]
    image = bench.donor(rng, shape)

    def attempt() -> Piece:
        rows = between(rng, max(8, 0.25 * height), 0.9 * height)
        columns = between(rng, max(10, 0.08 * width), 0.45 * width)
        centre = (
            between(rng, rows / 2, height - rows / 2),
            between(rng, columns / 2, width - columns / 2),
        )
        donor = with_own_history(rng, moved(image, busy_corner(rng, image, shape), (0, 0), shape))
        return toned_like(rng, host, Piece(donor, _selection(rng, host, centre, (rows, columns))))

    return least_visible(host, attempt, pick(rng, (1, 3, 6)), log_uniform(rng, *_FAINTEST_PATCH))


def _inked_point(rng: Rng, strength: np.ndarray, sign: int = 1) -> Point:
    """The strongest of a few random places, or with a `sign` of −1 the faintest."""
    rows, columns = rng.integers(strength.shape, size=(pick(rng, (8, 24, 64)), 2)).T
    best = (sign * strength[rows, columns]).argmax()
    return int(rows[best]), int(columns[best])


def band_at(strength: np.ndarray, point: Point) -> tuple[Point, Shape]:
    """The centre and size of the band at `point`: as far as it has a third of its ink there."""

    def span(line: np.ndarray, at: int) -> tuple[int, int]:
        faint = np.flatnonzero(line < line[at] / 3)
        first, stop = (
            faint[faint < at].max(initial=-1) + 1,
            faint[faint > at].min(initial=len(line)),
        )
        return int(first + stop) // 2, int(stop - first)

    row, rows = span(strength[:, point[1]], point[0])
    column, columns = span(strength[row], point[1])
    return (row, column), (rows, columns)


def _target(rng: Rng, host: Tones, strength: np.ndarray) -> tuple[Point, np.ndarray]:
    """Where to edit, and the selection there: around a band, or of any band-like size."""
    centre = _inked_point(rng, strength) if chance(rng, _ON_A_BAND) else anywhere(rng, host)
    rows = log_uniform(rng, 6, np.clip(0.9 * len(host), 7, _TALLEST_BAND))
    size = rows, max(rows * log_uniform(rng, 0.8, 5), 10)
    if chance(rng, 0.5):
        middle, (high, wide) = band_at(strength, centre)
        if high < _TALLEST_BAND and wide < host.shape[1] / 2:
            centre, size = middle, (high + rng.uniform(4, 16), wide + rng.uniform(4, 12))
    return centre, _selection(rng, host, centre, size)


def _pasted(rng: Rng, host: Tones, bench: Bench, centre: Point, region: np.ndarray) -> Piece:
    """A band from this blot or another, perhaps mirrored, stretched or turned a little."""
    image = host if chance(rng, 0.45) else bench.donor(rng, host.shape[:2])
    linear = np.diag([pick(rng, (1.0, 1.0, -1.0)), pick(rng, (1.0, 1.0, 1.0, -1.0))])
    if chance(rng, 0.3):
        turn = cv2.getRotationMatrix2D((0, 0), rng.normal(0, 4), 1)[:, :2]
        linear = turn @ linear * np.exp(rng.normal(0, 0.15, 2))
    donor = moved(image, _inked_point(rng, ink(image)), centre, host.shape[:2], linear)
    return toned_like(rng, host, Piece(with_own_history(rng, donor), region))


def _stamped(rng: Rng, host: Tones, bench: Bench, centre: Point, region: np.ndarray) -> Piece:
    """Erased with background from elsewhere in the blot, as by a clone stamp."""
    empty = _inked_point(rng, smooth(ink(host), 3), sign=-1)
    return Piece(moved(host, empty, centre, host.shape[:2]), region)


def _painted(rng: Rng, host: Tones, bench: Bench, centre: Point, region: np.ndarray) -> Piece:
    """Erased with one colour, picked near by, and perhaps with noise to imitate grain."""
    level = background(host)
    rim = np.percentile(host[outline(region) > 0], 20 if level < DARK else 80)
    paint = np.full_like(host, pick(rng, (rim, level)) + rng.normal(0, pick(rng, (1, 4))))
    return Piece(grain(rng, paint, pick(rng, (0, 0, 0.7, 2))), region)


def _filled(rng: Rng, host: Tones, bench: Bench, centre: Point, region: np.ndarray) -> Piece:
    """Erased by inpainting from its rim."""
    return Piece(cv2.inpaint(to_uint8(host), region, 2, cv2.INPAINT_NS).astype(np.float32), region)


def _retoned(rng: Rng, host: Tones, bench: Bench, centre: Point, region: np.ndarray) -> Piece:
    """Made stronger or weaker, with levels or a curve, and perhaps blurred."""
    soft = smooth(host, rng.uniform(0.8, 3)) if chance(rng, 0.3) else host
    if chance(rng, 0.3):
        return Piece(255 * (soft.clip(0) / 255) ** np.float32(log_uniform(rng, 0.5, 2)), region)
    level, gain = background(host), np.float32(log_uniform(rng, 0.3, 2.5))
    return Piece((soft - level) * gain + np.float32(level + rng.normal(0, 6)), region)


_EDITS = {_pasted: 8, _stamped: 3, _painted: 4, _filled: 0.7, _retoned: 5}


def retouch(rng: Rng, host: Tones, bench: Bench, start: int) -> Piece:
    """One band pasted, erased or retoned."""
    edit, strength = weighted(rng, _EDITS), smooth(ink(host), 1)

    def attempt() -> Piece:
        return edit(rng, host, bench, *_target(rng, host, strength))

    # Inpainting leaves no step at its rim, but `step` also counts what it erased just inside.
    return least_visible(host, attempt, pick(rng, (2, 3)), log_uniform(rng, *_FAINTEST_BAND))
