"""Describes a blot by the shapes of its runs of lanes, which need no grain.

A run is cut out in a frame that its own ink sets, so it looks the same however the blot was
cropped, stretched, tilted or toned.
"""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from urn_jax.core.boxes import Box
from urn_jax.core.planes import shrunk
from urn_jax.matching.affine import blur, onto, shift

# An index stores these descriptors, so a change to any number here needs a new format.

# Lanes are found at no more than this size, inside a margin that may hold part of a frame.
_SIDE, _MARGIN = 400, 1
# Light bands are seldom on a background above this grey level.
_DARK_BACKGROUND = 150
# The background is the palest eighth of a column, smoothed over this σ. The faintest ink, under
# this share of the strongest, is haze, and sets no frame.
_PALEST, _SHADING, _HAZE = 8, 10, 0.15
# Bands stand upright if the picture changes this many times more across than down.
_UPRIGHT = 2
# The widths of a band that are tried, as the σ of its profile in pixels.
_WIDTHS = 2.5 * 1.25 ** np.arange(14)
# A lane stands out from its sides by this share of the strongest lane's contrast.
_FAINTEST = 0.06
_MOST_LANES = 16
# Peaks are ranked by contrast over this power of their width, or two lanes beside a gap would be
# taken for one. Two are one lane if they are nearer than this share of their half widths.
_NARROW_FIRST, _ONE_LANE = 0.25, 0.9
# Runs of so many lanes are described, and the whole blot.
_RUNS = (1, 2, 3, 5)
# A frame reaches so many standard deviations of the ink above and below its centre.
_REACH = 2.6
# Sideways it reaches so many half widths from a lone band, and nearly half a pitch from a run.
_BESIDE_A_BAND, _BESIDE_A_RUN = 1.4, 0.45
# A steeper line through the ink joins different rows, and is no tilt.
_MOST_TILT = 0.15
# A run is sampled on a grid of rows and columns, and these low frequencies of it are kept.
_GRID, _KEPT = (32, 96), (6, 22)
# What is symmetric about both axes is common to all bands, so it counts for less.
_GENERIC = 0.35
# For runs of 0, 1, 2… lanes: the correlation that about one pair of blots in 150 reaches by chance.
_NEEDED = np.array([1, 0.988, 0.96, 0.93, 0.93, 0.9])

FLIPS = ((1, 1), (-1, 1), (1, -1), (-1, -1))
"""The signs of x and y in the four ways that a run can be laid on another."""

_V, _U = np.indices(_KEPT).reshape(2, -1)
_DOWN, _ACROSS = (
    cv2.dct(np.eye(side, dtype=np.float32), flags=cv2.DCT_ROWS)[:, :kept]
    for side, kept in zip(_GRID, _KEPT, strict=True)
)
_SIGNS = np.array([x**_U * y**_V for x, y in FLIPS], np.float32)
_GAINS = np.hypot(_U / 3, _V) * np.where((_U % 2 == 0) & (_V % 2 == 0), _GENERIC, 1)


class Runs(NamedTuple):
    """`frames` map the square from −1 to 1 onto each run. `vectors` have length 1."""

    frames: np.ndarray
    lanes: np.ndarray
    vectors: np.ndarray
    is_light: bool


NO_RUNS = Runs(np.zeros((0, 3, 3)), np.zeros(0, int), np.zeros((0, len(_U)), np.float16), False)


def _ink(grey: np.ndarray) -> tuple[np.ndarray, bool]:
    """How far each pixel is from the background, and whether the bands are the lighter."""
    rim = np.median(np.concatenate([grey[0], grey[-1], grey[:, 0], grey[:, -1]]))
    is_light = bool(grey.mean() > rim and np.median(grey) < _DARK_BACKGROUND)
    ink = blur(grey if is_light else -grey, 0.8)
    palest = np.sort(ink, axis=0)[None, len(ink) // _PALEST]
    background = blur(cv2.erode(palest, np.ones((1, 2 * len(ink) + 1))), _SHADING)
    return (ink - background).clip(0), is_light


def _bands(profile: np.ndarray) -> np.ndarray:
    """Rows of centre and half width, from left to right: the peaks of −σ² ∂²(G_σ ∗ profile)."""
    widths = _WIDTHS[: max(_WIDTHS.searchsorted(len(profile) / 4), 1)]
    padded = np.pad(profile, 1)[None]
    rows = [cv2.GaussianBlur(padded, (0, 1), w, borderType=cv2.BORDER_CONSTANT)[0] for w in widths]
    space = (-np.diff(rows, 2) * widths[:, None] ** 2).astype(np.float32)
    peaks = (space == cv2.dilate(space, np.ones((3, 5)))) & (space > _FAINTEST * space.max())
    level, at = np.nonzero(peaks)
    found: list[tuple[float, float]] = []
    for i in np.argsort(-space[level, at] / widths[level] ** _NARROW_FIRST):
        x, width = float(at[i]), float(widths[level[i]])
        if all(abs(x - other) > _ONE_LANE * (width + half) for other, half in found):
            found.append((x, width))
    return np.array(sorted(found[:_MOST_LANES])).reshape(-1, 2)


def _frames(mass: np.ndarray, left: np.ndarray, right: np.ndarray, lanes: np.ndarray) -> np.ndarray:
    """For each span of columns, around the line that its ink lies along."""
    centre, half = (left + right) / 2, (right - left) / 2
    x, powers = np.arange(mass.shape[1]) - centre[:, None], np.vander(np.arange(len(mass)), 3, True)
    inside = (half[:, None] + 0.5 - np.abs(x)).clip(0, 1)
    # The moments of order 0, 1 and 2 in y, of each column of each span.
    moments = (powers.T @ mass)[:, None] * inside + 1e-9 * powers.sum(0)[:, None, None]
    total, first, second = moments / moments[0].sum(1, keepdims=True)
    mean_x, mean_y = (total * x).sum(1), first.sum(1)
    spread_x, cross = (total * x**2).sum(1) - mean_x**2, (first * x).sum(1) - mean_x * mean_y
    slope = cross / (spread_x + 1)
    slope *= (lanes > 2) & (np.abs(slope) < _MOST_TILT)
    reach = _REACH * np.sqrt((second.sum(1) - mean_y**2 - slope * cross).clip(1))
    frames = np.tile(np.eye(3), (len(lanes), 1, 1))
    frames[:, 0, 0], frames[:, 0, 2] = half, centre
    frames[:, 1] = np.stack([slope * half, reach, mean_y - slope * mean_x], 1)
    return frames


def _vectors(ink: np.ndarray, frames: np.ndarray) -> np.ndarray:
    rows, columns = _GRID
    grid = np.array([[2 / columns, 0, 1 / columns - 1], [0, 2 / rows, 1 / rows - 1], [0, 0, 1]])
    how = (columns, rows), None, cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR, cv2.BORDER_REPLICATE
    cuts = np.array([cv2.warpAffine(ink, matrix[:2], *how) for matrix in frames @ grid])
    vectors = (_DOWN.T @ cuts @ _ACROSS).reshape(len(cuts), -1) * _GAINS
    return (vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-6)).astype(np.float16)


def _spans(profile: np.ndarray, mass: np.ndarray) -> Iterator[tuple[float, float, int]]:
    """The left and right ends of each run, and its number of lanes."""
    bands = _bands(profile)
    for count in _RUNS:
        for (first, width), (last, _) in zip(bands, bands[count - 1 :], strict=False):
            pitch = (last - first) / max(count - 1, 1)
            spare = _BESIDE_A_RUN * pitch or _BESIDE_A_BAND * width
            yield first - spare, last + spare, count
    # Merged bands have no lanes to find. The whole is framed by its ink, and by its edges.
    x, weight = np.arange(len(profile)), np.sqrt(mass.sum(0)) + 1e-9
    centre = np.average(x, weights=weight)
    half = np.sqrt(3 * np.average((x - centre) ** 2, weights=weight) + 1)
    yield centre - half, centre + half, max(len(bands), 1)
    yield 0, len(profile) - 1, max(len(bands), 1)


def runs_of(grey: np.ndarray) -> Runs:
    """Every run of a few neighbouring lanes, and the whole blot."""
    small = shrunk(grey, _SIDE)
    back = onto(Box.around(small), Box.around(grey)) @ shift(_MARGIN, _MARGIN)
    small = small[_MARGIN:-_MARGIN, _MARGIN:-_MARGIN]
    if min(small.shape) < _KEPT[0]:
        return NO_RUNS
    down, across = (np.square(np.diff(blur(small, 1.5), axis=axis)).mean() for axis in (0, 1))
    if across > _UPRIGHT * down:
        small, back = small.T.copy(), back[:, [1, 0, 2]]
    ink, is_light = _ink(small)
    mass = np.square((ink - _HAZE * ink.max()).clip(0))
    left, right, lanes = map(np.array, zip(*_spans(ink.mean(0), mass), strict=True))
    frames = _frames(mass, left, right, lanes)
    return Runs(back @ frames, lanes, _vectors(ink, frames), is_light)


def flipped(vectors: np.ndarray) -> np.ndarray:
    """The vectors of the same runs under each of `FLIPS`, as (flips, runs, length)."""
    return np.asarray(vectors * _SIGNS[:, None])


def correlations(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The correlation of each vector of `a` with each of `b`, as (flips, a, b)."""
    products = flipped(a).reshape(-1, len(_U)) @ b.T.astype(np.float32, copy=False)
    return np.asarray(products.reshape(len(FLIPS), len(a), len(b)))


def needed(lanes: np.ndarray) -> np.ndarray:
    """The correlation at which runs of so many lanes are worth comparing."""
    return np.asarray(_NEEDED[np.minimum(lanes, len(_NEEDED) - 1)])


def alike(runs: Runs, vectors: np.ndarray, lanes: np.ndarray) -> np.ndarray:
    """Among the vectors of many runs, the numbers of those worth comparing with one of `runs`."""
    best = correlations(runs.vectors, vectors).max(0)
    ours, theirs = np.nonzero(best > _NEEDED[-1])
    return theirs[best[ours, theirs] > needed(np.minimum(runs.lanes[ours], lanes[theirs]))]
