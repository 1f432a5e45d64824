"""Dense matching for blots, whose small patches all look alike but whose runs of lanes do not.

Every source is brought to one height and laid end to end, and the query slides along them.
"""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from urn_jax.core.boxes import Box
from urn_jax.core.images import Mask, Pixels
from urn_jax.matching.affine import corners
from urn_jax.matching.detail import grey_of
from urn_jax.matching.poses import Pose

# The height that a source is brought to, which keeps a band's shape, and a margin around it.
_HEIGHT, _MARGIN = 16, 2
# The query's height on that scale: a little over a whole source, down to a third of one.
_HEIGHTS = (18, 17, 16, 15, 14, 13, 12, 11, 10, 9, 8, 7, 6)
# A window's most length in heights, and its least side in pixels.
_LONGEST, _SHORTEST = 5, 8
# A window has the rows and columns that hold this share of the region's fullest.
_FILLED = 0.6
# A small template fits more places by chance, so merit goes with this power of its height. Most
# panels are not flipped, so a flip costs a little.
_SIZE_POWER, _FLIPPED = 0.3, 0.95
# At this size, a higher correlation says no more.
_PERFECT = 0.995
_FLIPS = ((1, 1), (1, -1), (-1, 1), (-1, -1))


def _small(pixels: Pixels, height: int) -> np.ndarray:
    grey = grey_of(pixels)
    width = max(round(height * grey.shape[1] / len(grey)), 2)
    return cv2.resize(grey, (width, height), interpolation=cv2.INTER_AREA)


def _windows(region: Mask) -> list[Box]:
    """Rectangles within a region, short enough that a small error of scale does not matter."""
    profiles = region.sum(1), region.sum(0)
    rows, columns = (np.flatnonzero(p > _FILLED * p.max()) for p in profiles)
    box = Box(int(columns[0]), int(rows[0]), int(columns[-1]) + 1, int(rows[-1]) + 1)
    if region.all():  # A splice may cut the picture anywhere, but leaves one end whole.
        length = min(box.width // 2, _LONGEST * box.height)
        return [box.span(1, 0, length), box.span(1, box.width - length, box.width)]
    spare = max(box.width - _LONGEST * box.height, 4) // 2
    return [box.span(1, spare, box.width - spare)]


def slide(
    pixels: Pixels, region: Mask, sources: Sequence[Pixels], count: int
) -> list[tuple[int, Pose]]:
    """For each window of the region, its best pose in `count` of the sources. Best first."""
    strips = [
        cv2.copyMakeBorder(_small(source, _HEIGHT), *(_MARGIN,) * 4, cv2.BORDER_REPLICATE)
        for source in sources
    ]
    if not strips:
        return []
    starts = np.cumsum([0, *(strip.shape[1] for strip in strips)])
    atlas, found = np.hstack(strips), []
    for window in (w for w in _windows(region) if min(w.width, w.height) >= _SHORTEST):
        for merit, number, place, flip in _placements(atlas, starts, window.of(pixels), count):
            small = np.subtract(strips[number].shape[::-1], 2 * _MARGIN)
            zoom = sources[number].shape[1::-1] / small
            matrix = _mapping(window, (np.reshape(place, (2, 2)) - _MARGIN) * zoom, flip)
            found.append((number, Pose(matrix, corners(window), abs(merit), merit < 0)))
    return sorted(found, key=lambda placed: -placed[1].votes)


def _box_sums(integral: np.ndarray, height: int, width: int) -> np.ndarray:
    """The sum over each box of one size, from an integral image."""
    rows = integral[height:] - integral[:-height]
    return np.asarray(rows[:, width:] - rows[:, :-width])


def _placements(
    atlas: np.ndarray, starts: np.ndarray, piece: Pixels, count: int
) -> Iterator[tuple[float, int, Box, tuple[int, int]]]:
    """The best few: merit (negative for a negative), strip, place in that strip, and flip."""
    owners = np.repeat(np.arange(len(starts) - 1), np.diff(starts))
    atlas = atlas - atlas.mean()
    integrals, trials = cv2.integral2(atlas, sdepth=cv2.CV_64F), []
    for height in _HEIGHTS:
        small = _small(piece, height)
        small -= small.mean()
        width = small.shape[1]
        if width > atlas.shape[1]:
            continue
        total, squares = (_box_sums(integral, height, width) for integral in integrals)
        energy = (squares - total**2 / small.size).astype(np.float32).clip(0) + small.size
        fits = owners[: energy.shape[1]] == owners[width - 1 :]
        scale = fits / np.sqrt(energy * (np.square(small).sum() + 0.1 * small.size))
        for flip in _FLIPS:
            template = np.ascontiguousarray(small[:: flip[0], :: flip[1]])
            correlation = cv2.matchTemplate(atlas, template, cv2.TM_CCORR) * scale
            peaks = np.pad(np.abs(correlation).max(0), (0, width - 1))
            odds = height**_SIZE_POWER * (1 if flip == (1, 1) else _FLIPPED)
            merits = np.arctanh(np.maximum.reduceat(peaks, starts[:-1]).clip(0, _PERFECT)) * odds
            trials.append((merits, correlation, Box(0, 0, width, height), flip))
    table = np.array([trial[0] for trial in trials]).reshape(len(trials), len(starts) - 1)
    for number in np.argsort(-table.max(0, initial=0))[:count].tolist():
        if table[:, number].any():
            merits, correlation, box, flip = trials[int(table[:, number].argmax())]
            own = correlation[:, starts[number] : starts[number + 1]]
            y, x = map(int, np.unravel_index(np.abs(own).argmax(), own.shape))
            yield merits[number] * np.sign(own[y, x]), number, box.within(Box(x, y, x, y)), flip


def _mapping(window: Box, ends: np.ndarray, flip: tuple[int, int]) -> np.ndarray:
    """From the pixels of a window to those between two corners of a source."""
    zoom = (ends[1] - ends[0]) / (window.width, window.height) * flip[::-1]
    matrix = np.diag([*zoom, 1])
    matrix[:2, 2] = ends.mean(0) - 0.5 - zoom * (np.reshape(window, (2, 2)).mean(0) - 0.5)
    return matrix
