"""Joins that cross the whole panel: lanes cut out of a blot, and two blots side by side.

Every join here runs from top to bottom, and its piece lies to the right. The forge transposes a
picture to join rows.
"""

import numpy as np

from urn_jax.core.planes import smooth
from urn_jax.data.forge.pasting import Piece, least_visible, toned_like, with_own_history
from urn_jax.data.forge.sources import Bench
from urn_jax.data.forge.tools import (
    Rng,
    Shape,
    Tones,
    background,
    between,
    chance,
    ink,
    log_uniform,
    moved,
    pick,
)

# The range of the least step, in grey levels, that a seam must have.
_FAINTEST = (0.7, 5.0)
# From a forger who takes the first attempt to one who takes the best of a dozen.
_TRIES = (1, 2, 3, 6, 12)
# People cut between lanes. The other cuts go anywhere, and so through bands.
_BETWEEN_LANES = 0.5
_FREEHAND = 0.08
_NOT_LEVEL = 0.25
_BANDS_ALIGNED = 0.6
_ONE_LANE = 0.15
_RETONED = 0.06
# Fewer columns than this between two cuts, or beside one, show no lane.
_LEAST_WIDTH = 5


def lane_gaps(picture: Tones) -> np.ndarray:
    """The columns that have less ink than their neighbours, and less than most columns."""
    profile = smooth(ink(picture).mean(0, keepdims=True), 2)[0]
    inner = profile[1:-1]
    median = np.sort(profile)[(len(profile) - 1) // 2]
    lowest = (inner <= profile[:-2]) & (inner <= profile[2:]) & (inner <= median)
    return np.flatnonzero(lowest) + 1


def level_with(host: Tones, image: np.ndarray) -> int:
    """The row of `image` to put at the host's top, so that their bands are at one height."""
    ours, theirs = (ink(picture).mean(1) for picture in (host, image))
    return int(np.correlate(theirs, ours - ours.mean(), "valid").argmax())


def _column(rng: Rng, first: float, last: float, gaps: np.ndarray | None) -> int:
    """One of the `gaps` from `first` to `last`, or any column there if there is none."""
    allowed = [] if gaps is None else gaps[(gaps >= first) & (gaps <= last)].tolist()
    return pick(rng, allowed) if allowed else between(rng, first, last)


def _right_of(rng: Rng, shape: Shape, cut: int) -> np.ndarray:
    """Everything past a cut, which is straight, or sometimes slanted and wavy."""
    cuts = np.full(shape[0], float(cut))
    if chance(rng, _FREEHAND):
        along = np.linspace(-0.5, 0.5, shape[0])
        cuts += along * min(shape[0] * rng.normal(0, 0.06), shape[1] / 3)
        if chance(rng, 0.4):
            cuts += rng.uniform(0.5, 3) * np.sin(rng.uniform(3, 12) * along + rng.uniform(0, 7))
    return (np.arange(shape[1]) >= cuts.clip(1, shape[1] - 1)[:, None]).view(np.uint8)


class _Cutter:
    """Draws the cuts of one join: all between lanes, or all anywhere."""

    def __init__(self, rng: Rng, host: Tones, start: int) -> None:
        self._rng, self._width = rng, host.shape[1]
        self._gaps = lane_gaps(host) if chance(rng, _BETWEEN_LANES) else None
        margin = max(_LEAST_WIDTH, 0.06 * self._width)
        self._first, self._last = min(start + margin, self._width - 1), self._width - margin

    def in_host(self) -> int:
        return _column(self._rng, self._first, self._last, self._gaps)

    def next_in_host(self, cut: int) -> int:
        """Where a piece of a lane or two ends."""
        least = cut + 2 * _LEAST_WIDTH
        return _column(self._rng, least, least + self._width / 3, self._gaps)

    def in_donor(self, strip: np.ndarray, cut: int, first: int) -> int:
        """A column from `first` on, after which `strip` can fill the rest of the host."""
        last = strip.shape[1] - (self._width - cut)
        gaps = None if self._gaps is None else lane_gaps(strip)
        return _column(self._rng, min(first, last), min(last, first + self._width), gaps)


def removal(rng: Rng, host: Tones, bench: Bench, start: int) -> Piece:
    """The same blot, moved left by the width of the lanes that are cut out after `start`."""
    image, (top, left), shape = bench.source.image, bench.corner, host.shape[:2]
    cutter = _Cutter(rng, host, start)
    if chance(rng, _NOT_LEVEL):
        top = int(np.clip(top + between(rng, -4, 4), 0, len(image) - len(host)))

    def attempt() -> Piece:
        cut = cutter.in_host()
        entry = cutter.in_donor(image[top : top + len(host)], cut, left + cut + _LEAST_WIDTH)
        return Piece(moved(image, (top, entry), (0, cut), shape), _right_of(rng, shape, cut))

    return least_visible(host, attempt, pick(rng, _TRIES), log_uniform(rng, *_FAINTEST))


def splice(rng: Rng, host: Tones, bench: Bench, start: int) -> Piece:
    """Lanes from elsewhere, or the host's own at another exposure, placed after `start`."""
    shape, cutter = host.shape[:2], _Cutter(rng, host, start)
    one_lane, retoned = chance(rng, _ONE_LANE), chance(rng, _RETONED)
    tries = pick(rng, _TRIES)
    images = [bench.donor(rng, shape) for _ in range(1 + tries // 4)]

    def attempt() -> Piece:
        cut = cutter.in_host()
        region = _right_of(rng, shape, cut)
        if one_lane:
            region[:, cutter.next_in_host(cut) :] = 0
        if retoned:
            level, gain = background(host), np.float32(log_uniform(rng, 0.5, 2))
            return Piece((host - level) * gain + np.float32(level + rng.normal(0, 5)), region)
        image = pick(rng, images)
        aligned = chance(rng, _BANDS_ALIGNED)
        top = level_with(host, image) if aligned else between(rng, 0, len(image) - len(host))
        entry = cutter.in_donor(image[top : top + len(host)], cut, _LEAST_WIDTH)
        donor = with_own_history(rng, moved(image, (top, entry), (0, cut), shape))
        return toned_like(rng, host, Piece(donor, region))

    return least_visible(host, attempt, tries, log_uniform(rng, *_FAINTEST))
