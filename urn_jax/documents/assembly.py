"""How the pieces on a page relate: strips of one figure, or separate pictures that touch."""

import itertools
from collections.abc import Iterator, Mapping, Sequence

import cv2
import numpy as np

from urn_jax.core.boxes import Box
from urn_jax.core.images import Pixels
from urn_jax.documents.geometry import Rect, hull, onto, overlaps
from urn_jax.documents.pages import Figure

# A gap of fewer points than this is not seen as one.
_HAIRLINE = 0.3
# Where strips are thinner, every edge in the figure lies at a join, and joins say nothing.
_THINNEST_STRIP = 24
_COLLAGE_SIDE = 2600


def _pitch(piece: Figure, axis: int) -> float:
    """Points to a pixel, downwards (0) or across (1)."""
    assert piece.place
    return float((piece.place[3 - axis] - piece.place[1 - axis]) / piece.pixels.shape[axis])


def _follows(first: Figure, second: Figure, axis: int) -> bool:
    """Whether `second` is the strip after `first`. It may repeat a row or two."""
    assert first.place and second.place
    pitch, a, b = _pitch(first, axis), first.place, second.place
    slack = max(_HAIRLINE, 1.01 * pitch)
    thinner = min(first.pixels.shape[axis], second.pixels.shape[axis])
    return (
        abs(_pitch(second, axis) - pitch) * thinner <= max(0.02 * pitch * thinner, _HAIRLINE)
        and max(abs(a[axis] - b[axis]), abs(a[axis + 2] - b[axis + 2])) <= slack
        and -2.5 * slack <= b[1 - axis] - a[3 - axis] <= slack
        and b[1 - axis] > a[1 - axis]
    )


def _chains(pieces: Mapping[int, Figure], numbers: list[int], axis: int) -> Iterator[list[int]]:
    def breadth(i: int) -> int:
        return int(pieces[i].pixels.shape[1 - axis])

    def start(i: int) -> float:
        return (pieces[i].place or (0, 0))[1 - axis]

    for _, alike in itertools.groupby(sorted(numbers, key=breadth), breadth):
        chains: list[list[int]] = []
        for i in sorted(alike, key=start):
            before = (c for c in chains[:-65:-1] if _follows(pieces[c[-1]], pieces[i], axis))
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
    return Figure(pixels, onto(hull(places)), max(strip.order for strip in strips), tuple(joins))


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


def touching(pictures: Sequence[Figure]) -> list[list[Figure]]:
    """Groups of two or more that abut or overlap, each in painting order."""
    placed = [p for p in pictures if p.place and min(p.pixels.shape[:2]) >= 4]
    places, group = np.array([p.place for p in placed]), np.arange(len(placed))
    for place in places:
        shared = overlaps(places, place)
        met = group[(shared.min(1) > -_HAIRLINE) & (shared.max(1) > _HAIRLINE)]
        group[np.isin(group, met)] = met.min(initial=len(placed))
    members = (np.flatnonzero(group == label) for label in np.unique(group[group < len(placed)]))
    return [[placed[i] for i in numbers] for numbers in members if len(numbers) > 1]


def collage(group: Sequence[Figure]) -> tuple[Pixels, Rect, np.ndarray]:
    """Touching pictures as the page shows them, and which of them shows at each pixel (0: none)."""
    places = np.array([picture.place for picture in group])
    whole = hull(places)
    finest = max(
        p.pixels.shape[1] / (x1 - x0) for p, (x0, _, x1, _) in zip(group, places, strict=True)
    )
    scale = min(finest, _COLLAGE_SIDE / max(whole[2] - whole[0], whole[3] - whole[1]))
    # Each grows by half a hairline, so that rounding opens no gap between neighbours.
    edges = (places - whole[:2] * 2 + np.array([-1, -1, 1, 1]) * _HAIRLINE / 2) * scale
    boxes = [Box(*row) for row in np.rint(edges).clip(0).astype(int).tolist()]
    owners = np.zeros((max(b.y1 for b in boxes) + 1, max(b.x1 for b in boxes) + 1), np.int32)
    pixels = np.full((*owners.shape, 3), 255, np.uint8)
    for number, (picture, box) in enumerate(zip(group, boxes, strict=True), 1):
        if box.area:
            size = box.width, box.height
            box.of(pixels)[:] = cv2.resize(picture.pixels, size, interpolation=cv2.INTER_AREA)
            box.of(owners)[:] = number
    return pixels, whole, owners
