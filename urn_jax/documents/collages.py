"""Separately stored pictures that touch, put together as their page shows them."""

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from urn_jax.core.boxes import Box
from urn_jax.core.images import Mask
from urn_jax.documents.geometry import HAIRLINE, hull, onto, overlaps
from urn_jax.documents.pages import Figure, Overlay, fitted

_LONGEST_SIDE = 2600  # A whole page at 220 dots to the inch.
_UNLIKE_LEVELS = 12  # Two copies of one picture, compressed apart, differ by less.
_ROUNDING = np.ones((5, 5), np.uint8)  # They differ in thinner lines where an edge is rounded.


class Collage(NamedTuple):
    """Touching pictures as one figure.

    Attributes:
        owners: Which of them shows at each pixel, counted from 1. 0 is the bare page.
        replaced: Where one lies over another that holds something else there.
    """

    figure: Figure
    owners: np.ndarray
    replaced: Mask


def touching(figures: Sequence[Figure]) -> list[list[Figure]]:
    """Groups of two or more that abut or overlap, each in painting order."""
    placed = [figure for figure in figures if figure.place and not figure.is_drawing]
    places, group = np.array([figure.place for figure in placed]), np.arange(len(placed))
    for place in places:
        shared = overlaps(places, place)
        met = group[(shared.min(1) > -HAIRLINE) & (shared.max(1) > HAIRLINE)]
        group[np.isin(group, met)] = met.min(initial=len(placed))
    members = (np.flatnonzero(group == label) for label in np.unique(group))
    return [[placed[i] for i in numbers] for numbers in members if len(numbers) > 1]


def collage(group: Sequence[Figure]) -> Collage:
    """At the resolution of the finest. It has the label of the first."""
    places = np.array([figure.place for figure in group])
    left, top, right, bottom = hull(places)
    scale = min(max(f.scale for f in group), _LONGEST_SIDE / max(right - left, bottom - top))
    # Each grows by half a hairline, so that rounding opens no gap between neighbours.
    edges = (places - (left, top) * 2 + np.array([-1, -1, 1, 1]) * HAIRLINE / 2) * scale
    boxes = [Box(*row) for row in np.rint(edges).clip(0).astype(int).tolist()]
    shape = max(box.y1 for box in boxes) + 1, max(box.x1 for box in boxes) + 1
    owners, opacity, replaced = (np.zeros(shape, kind) for kind in (np.int32, np.uint8, np.uint8))
    pixels, ink = np.full((*shape, 3), 255, np.uint8), np.zeros((*shape, 3), np.uint8)
    for number, (figure, box) in enumerate(zip(group, boxes, strict=True), 1):
        if not box.area:
            continue
        own, shows = fitted(figure.pixels, box), np.ones((box.height, box.width), bool)
        if figure.overlay:
            shows = ~fitted(figure.overlay.absent, box) | (box.of(owners) == 0)
            box.of(ink)[shows] = fitted(figure.overlay.ink, box)[shows]
            box.of(opacity)[shows] = fitted(figure.overlay.opacity, box)[shows]
        unlike = cv2.absdiff(box.of(pixels), own).max(-1) > _UNLIKE_LEVELS
        box.of(replaced)[shows & unlike & (box.of(owners) > 0)] = 1
        box.of(pixels)[shows], box.of(owners)[shows] = own[shows], number
    figure = dataclasses.replace(
        group[0],
        pixels=pixels,
        frame=onto((left, top, left + shape[1] / scale, top + shape[0] / scale)),
        joins=(),
        overlay=Overlay(ink, opacity, np.zeros(shape, bool), scale),
    )
    return Collage(figure, owners, cv2.morphologyEx(replaced, cv2.MORPH_OPEN, _ROUNDING) > 0)
