"""The part of a page that each caption speaks for."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from urn_jax.documents.geometry import Rect, hull, overlaps

# A direction is the index of the edge of a `Rect` that faces it.
LEFT, UP, RIGHT, DOWN = range(4)

_NEAR = 90  # Between a figure and its caption lie up to this many points of lettering.
_PANEL_GAP = 15  # The panels of one figure are closer than this, and two figures are not.
_GRAZE = 3  # Boxes of text overlap their neighbours by this many points, where no ink does.
_LEAST_FIGURE = (
    15  # What shows by fewer points is a rule, or the rim of a frame around the caption.
)


class Caption(NamedTuple):
    label: str
    place: Rect


class Zone(NamedTuple):
    """`core` is straight ahead of a caption. `whole` is that, widened as far as no text is met."""

    label: str
    way: int
    core: Rect | None
    whole: Rect


def zones(
    captions: Sequence[Caption], prose: Sequence[Rect], marks: Sequence[Rect], page: Rect
) -> list[Zone]:
    """A caption speaks for what is above it, or failing that beside it, or else below it.

    Args:
        prose: Running text, at which every figure ends.
        marks: Pictures, and all other ink that is not text.
    """
    walls = np.array([*prose, *(caption.place for caption in captions)]).reshape(-1, 4)
    inks = np.array(marks).reshape(-1, 4)
    seen = [
        {way: zone for way in range(4) if (zone := _zone(caption, way, walls, inks, page))}
        for caption in captions
    ]
    # Where the first caption has only a figure below it, the others head theirs too.
    if all(DOWN in ways for ways in seen) and any(ways.keys() == {DOWN} for ways in seen):
        return [ways[DOWN] for ways in seen]
    found = []
    for ways in seen:
        beside = [ways[way] for way in (LEFT, RIGHT) if way in ways]
        if UP in ways:
            found += [ways[UP], *(zone._replace(core=None) for zone in beside)]
        elif beside:
            found += beside
        elif DOWN in ways:
            found.append(ways[DOWN]._replace(core=None))
    return found


def _zone(
    caption: Caption, way: int, walls: np.ndarray, inks: np.ndarray, page: Rect
) -> Zone | None:
    """None unless a figure lies close to the caption in that direction."""
    start = list(caption.place)
    start[(way + 2) % 4] = start[way]
    core = _pushed(start, way, walls, page)
    shared = overlaps(inks, np.array(core))
    if not (shared.min(1) >= _LEAST_FIGURE).any():
        return None
    extent = np.clip(hull(inks[shared.min(1) > 0]), core[:2] * 2, core[2:] * 2).tolist()
    if abs(extent[(way + 2) % 4] - start[way]) > _NEAR:
        return None
    # Only the figure's own depth is widened, since text may flow around its blank surroundings.
    whole = list(core)
    whole[way % 2 :: 2] = extent[way % 2 :: 2]
    for side in ((way + 1) % 4, (way + 3) % 4):
        whole = _pushed(whole, side, walls, page)
    for side in (way, (way + 2) % 4):
        whole = _pushed(whole, side, walls, page)
    if way in (LEFT, RIGHT):
        core[1::2] = _height_of_figure(core, inks[overlaps(inks, np.array(whole)).min(1) > 0])
    return Zone(caption.label, way, hull([core]), hull([whole]))


def _height_of_figure(core: list[float], inks: np.ndarray) -> list[float]:
    """A caption at the side may be short. Its figure goes on up and down to the first wide gap."""
    top, bottom = core[1::2]
    for _, y0, _, y1 in sorted(inks.tolist(), key=lambda ink: ink[1]):
        bottom = max(bottom, y1) if y0 < bottom + _PANEL_GAP else bottom
    for _, y0, _, y1 in sorted(inks.tolist(), key=lambda ink: -ink[3]):
        top = min(top, y0) if y1 > top - _PANEL_GAP else top
    return [top, bottom]


def _pushed(rect: list[float], edge: int, walls: np.ndarray, page: Rect) -> list[float]:
    """The rectangle with one edge moved outwards, to the first wall or the page's border."""
    sign, across = (-1 if edge in (LEFT, UP) else 1), 1 - edge % 2
    faces = walls[overlaps(walls, np.array(rect))[:, across] > _GRAZE, (edge + 2) % 4]
    ahead = faces[sign * (faces - rect[edge]) > -_GRAZE]
    moved = list(rect)
    moved[edge] += sign * max(min(sign * (np.append(ahead, page[edge]) - rect[edge])), 0)
    return moved
