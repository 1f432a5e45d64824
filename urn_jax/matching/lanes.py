"""Dense matching for blots, whose small patches all look alike but whose runs of lanes do not.

Every candidate is brought to one height and laid end to end, and the query slides along them.
"""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from urn_jax.core.boxes import Box
from urn_jax.core.images import Mask, Pixels
from urn_jax.matching.poses import Candidate
from urn_jax.retrieval.index.index import Index

_HEIGHT = 16
_MARGIN = 2
# The query's height on that scale: a little over a whole candidate, down to a third of one.
_HEIGHTS = (18, 17, 16, 15, 14, 13, 12, 11, 10, 9, 8, 7, 6)
_LONGEST = 5
_FLIPS = ((1, 1), (1, -1), (-1, 1), (-1, -1))


def _small(pixels: Pixels, height: int) -> np.ndarray:
    grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY).astype(np.float32)
    width = max(round(height * grey.shape[1] / len(grey)), 2)
    return cv2.resize(grey, (width, height), interpolation=cv2.INTER_AREA)


def _windows(region: Mask) -> list[Box]:
    """Rectangles within a region, short enough that a small error of scale does not matter."""
    rows, columns = (np.flatnonzero(p > 0.6 * p.max()) for p in (region.sum(1), region.sum(0)))
    box = Box(int(columns[0]), int(rows[0]), int(columns[-1]) + 1, int(rows[-1]) + 1)
    if region.all():  # A splice may cut the picture anywhere, but leaves one end whole.
        length = min(box.width // 2, _LONGEST * box.height)
        return [box.span(1, 0, length), box.span(1, box.width - length, box.width)]
    spare = max(box.width - _LONGEST * box.height, 4) // 2
    return [box.span(1, spare, box.width - spare)]


def candidates(
    index: Index, entries: Sequence[int], pixels: Pixels, region: Mask, count: int
) -> list[Candidate]:
    """The `count` best placements of the region, each entry's best for each window."""
    sources = [index.pixels(entry) for entry in entries]
    strips = [
        cv2.copyMakeBorder(_small(source, _HEIGHT), *(_MARGIN,) * 4, cv2.BORDER_REPLICATE)
        for source in sources
    ]
    if not strips:
        return []
    starts = np.cumsum([0, *(strip.shape[1] for strip in strips)])
    atlas, found = np.hstack(strips), []
    for window in (w for w in _windows(region) if min(w.width, w.height) >= 8):
        for merit, number, place, flip in _placements(atlas, starts, window.of(pixels), count):
            small = np.subtract(strips[number].shape[::-1], 2 * _MARGIN)
            zoom = sources[number].shape[1::-1] / small
            matrix = _mapping(window, (np.reshape(place, (2, 2)) - _MARGIN) * zoom, flip)
            corners = np.array(window)[[[0, 1], [2, 1], [2, 3], [0, 3]]]
            found.append(Candidate(entries[number], matrix, corners, abs(merit), merit < 0))
    return sorted(found, key=lambda candidate: -candidate.votes)


def _box_sums(integral: np.ndarray, height: int, width: int) -> np.ndarray:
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
            # A small template fits more places by chance, and most panels are not turned.
            odds = height**0.3 * (1 if flip == (1, 1) else 0.95)
            merits = np.arctanh(np.maximum.reduceat(peaks, starts[:-1]).clip(0, 0.995)) * odds
            trials.append((merits, correlation, Box(0, 0, width, height), flip))
    table = np.array([trial[0] for trial in trials]).reshape(len(trials), len(starts) - 1)
    for number in np.argsort(-table.max(0, initial=0))[:count].tolist():
        if table[:, number].any():
            merits, correlation, box, flip = trials[int(table[:, number].argmax())]
            own = correlation[:, starts[number] : starts[number + 1]]
            y, x = map(int, np.unravel_index(np.abs(own).argmax(), own.shape))
            yield merits[number] * np.sign(own[y, x]), number, box.within(Box(x, y, x, y)), flip


def _mapping(window: Box, corners: np.ndarray, flip: tuple[int, int]) -> np.ndarray:
    """From the pixels of a window to those between two corners of a source."""
    zoom = (corners[1] - corners[0]) / (window.width, window.height) * flip[::-1]
    matrix = np.diag([*zoom, 1])
    matrix[:2, 2] = corners.mean(0) - 0.5 - zoom * (np.reshape(window, (2, 2)).mean(0) - 0.5)
    return matrix
