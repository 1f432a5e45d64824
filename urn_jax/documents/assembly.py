"""Joins the strips and tiles that a file cuts one picture into."""

import itertools
from collections.abc import Iterator, Mapping, Sequence

import cv2
import numpy as np

from urn_jax.core.boxes import Box
from urn_jax.documents.geometry import HAIRLINE, hull, onto
from urn_jax.documents.pages import Figure

# Where strips are thinner, every edge in the figure lies at a join, and joins say nothing.
_THINNEST_STRIP = 24
_SAME_PITCH = 0.02  # The strips of one picture differ by less, from rounding their places.
_REPEATED_ROWS = 2.5  # Some writers start each strip a row or two early, so that no gap shows.
_SIDE_BY_SIDE = 64  # Only this many pictures are followed at once, which keeps the search linear.


def _pitch(piece: Figure, axis: int) -> float:
    """Points to a pixel, downwards (0) or across (1)."""
    assert piece.place
    return float((piece.place[3 - axis] - piece.place[1 - axis]) / piece.pixels.shape[axis])


def _follows(first: Figure, second: Figure, axis: int) -> bool:
    """Whether `second` is the strip after `first`. It may repeat a row or two."""
    assert first.place and second.place
    pitch, a, b = _pitch(first, axis), first.place, second.place
    slack = max(HAIRLINE, 1.01 * pitch)
    thinner = min(first.pixels.shape[axis], second.pixels.shape[axis])
    return (
        abs(_pitch(second, axis) - pitch) * thinner <= max(_SAME_PITCH * pitch * thinner, HAIRLINE)
        and max(abs(a[axis] - b[axis]), abs(a[axis + 2] - b[axis + 2])) <= slack
        and -_REPEATED_ROWS * slack <= b[1 - axis] - a[3 - axis] <= slack
        and b[1 - axis] > a[1 - axis]
    )


def _chains(pieces: Mapping[int, Figure], numbers: list[int], axis: int) -> Iterator[list[int]]:
    """The numbers of the pieces, in runs of which each follows the last along `axis`."""

    def breadth(i: int) -> int:
        return int(pieces[i].pixels.shape[1 - axis])

    def start(i: int) -> float:
        return (pieces[i].place or (0, 0))[1 - axis]

    for _, alike in itertools.groupby(sorted(numbers, key=breadth), breadth):
        chains: list[list[int]] = []
        for i in sorted(alike, key=start):
            before = (
                c for c in chains[-_SIDE_BY_SIDE:][::-1] if _follows(pieces[c[-1]], pieces[i], axis)
            )
            if chain := next(before, None):
                chain.append(i)
            else:
                chains.append([i])
        yield from chains


def _joined(strips: list[Figure], axis: int) -> Figure:
    places = np.array([strip.place for strip in strips])
    parts = [strips[0].pixels.swapaxes(0, axis)]
    for strip, overlap in zip(
        strips[1:], places[:-1, 3 - axis] - places[1:, 1 - axis], strict=True
    ):
        # Some writers stretch each strip over the next, so only rows that repeat are dropped.
        rows, repeated = strip.pixels.swapaxes(0, axis), round(overlap / _pitch(strip, axis))
        if 0 < repeated < min(len(rows), len(parts[-1]) + 1):
            difference = cv2.absdiff(rows[:repeated].copy(), parts[-1][-repeated:].copy()).mean()
            rows = rows[repeated:] if difference < 1 else rows
        parts.append(rows)
    pixels = np.ascontiguousarray(np.concatenate(parts).swapaxes(0, axis))
    whole, starts = Box.around(pixels), [0, *itertools.accumulate(map(len, parts))]
    cuts = starts[1:-1] if max(map(len, parts)) >= _THINNEST_STRIP else ()
    joins = [whole.span(axis, cut, cut) for cut in cuts]
    for strip, start, stop in zip(strips, starts, starts[1:], strict=False):
        part = whole.span(axis, start, stop)
        joins += [join.within(part) & part for join in strip.joins]
    turns = tuple(turn for strip in strips for turn in strip.turns)
    return Figure(pixels, onto(hull(places)), turns, tuple(joins))


def join_strips(pieces: Sequence[Figure]) -> list[Figure]:
    """Joins pieces that follow each other at one breadth and resolution. Keeps painting order.

    Tiles become columns first, and the columns then one figure.
    """
    found = dict(enumerate(pieces))
    for axis in (0, 1):
        on_page = [i for i, piece in found.items() if piece.frame is not None]
        for chain in list(_chains(found, on_page, axis)):
            if len(chain) > 1:
                found[min(chain)] = _joined([found.pop(i) for i in chain], axis)
    return [found[i] for i in sorted(found)]
