"""Where a figure may have panels: solid rectangles, and cells that lines enclose."""

import cv2
import numpy as np

from urn_jax.core.boxes import Box
from urn_jax.panels.rules import MIN_SIDE, divide, unframe

MIN_AREA = 400

_WORKING_SIDE = 2600


def thickest_line(grey: np.ndarray) -> int:
    """The width up to which a straight mark in this figure counts as a line."""
    return int(np.clip(max(grey.shape) / 220, 5, 24))


def reduced(grey: np.ndarray) -> tuple[np.ndarray, int]:
    """A large figure, smaller by a whole factor, with its thin dark lines kept."""
    factor = -(-max(grey.shape) // _WORKING_SIDE)
    darkest = cv2.erode(grey, np.ones((factor, factor), np.uint8), anchor=(0, 0))
    return np.ascontiguousarray(darkest[::factor, ::factor]), factor


def _page_level(grey: np.ndarray) -> int:
    """The grey of the paper: white, unless the border is some other light, even tone."""
    border = np.concatenate([grey[0], grey[-1], grey[:, 0], grey[:, -1]])
    level = int(np.median(border))
    return level if level > 235 and (np.abs(border.astype(int) - level) < 2).mean() > 0.7 else 255


def components(mask: np.ndarray, thinnest: int = MIN_SIDE) -> list[tuple[Box, np.ndarray]]:
    """The box of each connected part of a mask, and its shape within that box."""
    _, labels, stats, _ = cv2.connectedComponentsWithStats(mask, connectivity=4)
    boxes = [Box(x, y, x + w, y + h) for x, y, w, h, _ in stats.tolist()]
    return [
        (box, box.of(labels) == i)
        for i, box in enumerate(boxes)
        if i and min(box.width, box.height) >= thinnest
    ]


def _solid_parts(mask: np.ndarray, box: Box) -> list[Box]:
    """Rectangles that a shape nearly fills, found by cutting where its width or height jumps."""
    part = box.of(mask)
    if min(part.shape) < MIN_SIDE or not part.any():
        return []
    profiles = [part.mean(1), part.mean(0)]
    if min(profile.min() for profile in profiles) > 0.6 and part.mean() > 0.9:
        return [box]
    jumps = [np.abs(p[2:] - p[:-2]) * part.shape[1 - axis] for axis, p in enumerate(profiles)]
    strengths = [jump.max() / part.shape[1 - axis] for axis, jump in enumerate(jumps)]
    axis = int(np.argmax(strengths))
    if strengths[axis] > 0.3:
        cut = int(jumps[axis].argmax())
        cut += 1 + int(np.abs(np.diff(profiles[axis][cut : cut + 3])).argmax())
        halves = box.span(axis, 0, cut), box.span(axis, cut, len(profiles[axis]))
        return [found for half in halves for found in _solid_parts(mask, half)]
    if part.mean() > 0.85:
        return [box]
    return []


def _solid_boxes(ink: np.ndarray, side: int) -> list[Box]:
    """What `ink` covers or encloses, without marks thinner than `side` such as ticks."""
    contours, _ = cv2.findContours(ink.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    filled = cv2.drawContours(np.zeros(ink.shape, np.uint8), contours, -1, 1, cv2.FILLED)
    solid = cv2.morphologyEx(filled, cv2.MORPH_OPEN, np.ones((side, side), np.uint8))
    return [
        part.within(outer)
        for outer, shape in components(solid)
        for part in _solid_parts(shape, Box.around(shape))
    ]


def straight_sides(grey: np.ndarray, box: Box) -> list[float]:
    """For top, bottom, left and right: the share of the side that one straight edge runs along."""
    shares = []
    across = (grey[:, box.x0 : box.x1], box.y0, box.y1), (grey[box.y0 : box.y1].T, box.x0, box.x1)
    for lines, *edges in across:
        for edge in edges:
            near = lines[max(edge - 6, 0) : edge + 6].astype(np.int16)
            step = near[2:] - near[:-2]
            share = max((step > 4).mean(1).max(), (step < -4).mean(1).max())
            shares.append(1.0 if min(edge, len(lines) - edge) < 3 else float(share))
    return shares


def rectangles(grey: np.ndarray, thickest: int) -> list[Box]:
    """Rectangles that stand out from the page, divided at rules and without their frames."""
    small, factor = reduced(grey)
    page, even = _page_level(small), cv2.medianBlur(small, 5)
    found: list[Box] = []
    # Dark ink first, which keeps close neighbours apart. Then paler membranes, which are told from
    # JPEG's ringing by being even.
    for ink in (small < page - 70, small < page - 18, (small < page - 40) | (even < page - 3)):
        for solid in _solid_boxes(ink, max(thickest // factor, 7) | 1):
            for box in divide(grey, solid.scaled(factor) & Box.around(grey), thickest):
                sides = sorted(straight_sides(grey, box))
                if box.area >= MIN_AREA and sides[1] > 0.6 and sides[2] > 0.8:
                    found = _merged(found, box)
    return sorted(found, key=lambda box: (box.y0, box.x0))


def _merged(found: list[Box], new: Box) -> list[Box]:
    """Adds `new`, unless others make it up already. If they are only marks on it, they go."""
    inside = [box for box in found if (box & new).area > 0.5 * box.area]
    if sum((box & new).area for box in found) > 0.65 * new.area:
        return found
    return [box for box in found if box not in inside] + [new]


def cells(grey: np.ndarray, thickest: int) -> list[Box]:
    """Rectangles that thin lines enclose, even where those are part of a table or a larger box."""
    small, factor = reduced(grey)
    dark, side = (small < 170).view(np.uint8), max(thickest // factor, 4) + 1 | 1
    lines = np.zeros_like(dark)
    for along in ((1, 2 * side + 1), (2 * side + 1, 1)):
        straight = cv2.morphologyEx(dark, cv2.MORPH_OPEN, np.ones(along, np.uint8))
        across = np.ones(np.minimum(along[::-1], side), np.uint8)
        thin = cv2.morphologyEx(straight, cv2.MORPH_TOPHAT, across)
        thin = cv2.morphologyEx(thin, cv2.MORPH_OPEN, np.ones(np.minimum(along, 5), np.uint8))
        # A band that touches a frame hides it for a stretch.
        bridge = np.ones(np.where(np.equal(along, 1), 1, 24 * side + 1), np.uint8)
        lines |= straight & cv2.morphologyEx(thin, cv2.MORPH_CLOSE, bridge)
    lines = cv2.dilate(lines, np.ones((3, 3), np.uint8))
    inner = Box.around(small).grown(-1, -1)
    boxes = [
        unframe(grey, box.grown(2, 2).scaled(factor) & Box.around(grey), thickest)
        for box, shape in components(1 - lines)
        if box & inner == box and shape.mean() > 0.8
    ]
    return [b for b in boxes if b.area >= MIN_AREA and min(straight_sides(grey, b)) > 0.6]
