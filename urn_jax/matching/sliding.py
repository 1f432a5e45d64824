"""Dense matching for blots, whose small patches all look alike but whose runs of lanes do not.

Every source is brought to one height and laid end to end, and the query slides along them. The
best placements are then fitted by `windows`.
"""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from urn_jax.core.boxes import Box
from urn_jax.core.images import Mask, Pixels
from urn_jax.matching.affine import corners
from urn_jax.matching.detail import grey_of
from urn_jax.matching.poses import Pose
from urn_jax.matching.windows import snugness, windows

# The height that a source is brought to, which keeps a band's shape, and a margin around it. It is
# doubled for a window that would be under so many pixels wide.
_HEIGHT, _MARGIN, _NARROW = 16, 2, 10
# The query's height on that scale: a little over a whole source, down to a quarter of one.
_HEIGHTS = (18, 17, 16, 15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4)
# A small template fits more places by chance, so merit goes with this power of its height. Most
# panels are not flipped, so a flip costs a little.
_SIZE_POWER, _FLIPPED = 0.3, 0.95
# At this size, a higher correlation says no more.
_PERFECT = 0.995
# Neighbouring heights find the same place, so only so many count for one source.
_TRIALS_EACH = 3
_FLIPS = ((1, 1), (1, -1), (-1, 1), (-1, -1))


def _small(grey: np.ndarray, height: int) -> np.ndarray:
    width = max(round(height * grey.shape[1] / len(grey)), 2)
    return cv2.resize(grey, (width, height), interpolation=cv2.INTER_AREA)


def slide(
    pixels: Pixels, region: Mask, sources: Sequence[Pixels], count: int
) -> list[tuple[int, Pose]]:
    """The best pose of each window of the region in each of the likeliest sources. Best first.

    A window's `count` best placements are fitted, and their `snugness` is their votes.
    """
    grey, greys, found = grey_of(pixels), list(map(grey_of, sources)), list[tuple[int, Pose]]()
    for window in windows(region) if greys else ():
        best: dict[int, Pose] = {}
        for number, pose in _placed(grey, window, greys, count):
            pose, votes = snugness(grey, greys[number], pose)
            if number not in best or votes > best[number].votes:
                best[number] = pose._replace(votes=votes)
        found += best.items()
    return sorted(found, key=lambda placed: -placed[1].votes)


def _placed(
    grey: np.ndarray, window: Box, sources: Sequence[np.ndarray], count: int
) -> Iterator[tuple[int, Pose]]:
    times = 2 if _HEIGHT * window.width < _NARROW * window.height else 1
    margin, heights = times * _MARGIN, [times * height for height in _HEIGHTS]
    strips = [
        cv2.copyMakeBorder(_small(source, times * _HEIGHT), *(margin,) * 4, cv2.BORDER_REPLICATE)
        for source in sources
    ]
    starts, atlas = np.cumsum([0, *(strip.shape[1] for strip in strips)]), np.hstack(strips)
    pieces = [_small(window.of(grey), height) for height in heights]
    for merit, number, place, flip in _placements(atlas, starts, pieces, count):
        zoom = sources[number].shape[::-1] / np.subtract(strips[number].shape[::-1], 2 * margin)
        matrix = _mapping(window, (np.reshape(place, (2, 2)) - margin) * zoom, flip)
        yield number, Pose(matrix, corners(window), abs(merit), merit < 0)


def _box_sums(integral: np.ndarray, height: int, width: int) -> np.ndarray:
    """The sum over each box of one size, from an integral image."""
    rows = integral[height:] - integral[:-height]
    return np.asarray(rows[:, width:] - rows[:, :-width])


def _placements(
    atlas: np.ndarray, starts: np.ndarray, pieces: Sequence[np.ndarray], count: int
) -> Iterator[tuple[float, int, Box, tuple[int, int]]]:
    """The best few: merit (negative for a negative), strip, place in that strip, and flip."""
    owners = np.repeat(np.arange(len(starts) - 1), np.diff(starts))
    atlas = atlas - atlas.mean()
    integrals, trials = cv2.integral2(atlas, sdepth=cv2.CV_64F), []
    for small in (piece - piece.mean() for piece in pieces):
        height, width = small.shape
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
    table[table < np.sort(table, 0)[-_TRIALS_EACH:][:1]] = 0
    for trial, number in zip(
        *np.divmod(np.argsort(-table, None)[:count], table.shape[1]), strict=True
    ):
        if table[trial, number]:
            merits, correlation, box, flip = trials[trial]
            own = correlation[:, starts[number] : starts[number + 1]]
            y, x = map(int, np.unravel_index(np.abs(own).argmax(), own.shape))
            yield (
                merits[number] * np.sign(own[y, x]),
                int(number),
                box.within(Box(x, y, x, y)),
                flip,
            )


def _mapping(window: Box, ends: np.ndarray, flip: tuple[int, int]) -> np.ndarray:
    """From the pixels of a window to those between two corners of a source."""
    zoom = (ends[1] - ends[0]) / (window.width, window.height) * flip[::-1]
    matrix = np.diag([*zoom, 1])
    matrix[:2, 2] = ends.mean(0) - 0.5 - zoom * (np.reshape(window, (2, 2)).mean(0) - 0.5)
    return matrix
