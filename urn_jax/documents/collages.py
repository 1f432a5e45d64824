"""Separately stored pictures that touch, put together as their page shows them."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from urn_jax.core.boxes import Box
from urn_jax.core.images import Mask
from urn_jax.documents.geometry import HAIRLINE, affine, bounds, hull, onto, overlaps, warped
from urn_jax.documents.pages import Figure, Overlay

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
    to_plane = np.diag([scale, scale, 1]) @ affine(1, 0, 0, 1, -left, -top)
    shape = max(round(scale * (bottom - top)), 1), max(round(scale * (right - left)), 1)
    owners, opacity, replaced = (np.zeros(shape, kind) for kind in (np.int32, np.uint8, np.uint8))
    pixels, ink = np.full((*shape, 3), 255, np.uint8), np.zeros((*shape, 3), np.uint8)
    # What the pictures so far store at each pixel, whether the page shows it or not.
    stored, is_stored = pixels.copy(), np.zeros(shape, bool)
    for number, figure in enumerate(group, 1):
        assert figure.frame is not None
        # Each grows by half a hairline, so that rounding opens no gap between neighbours.
        x, y = HAIRLINE / 2 / np.hypot(*figure.frame[:2, :2])
        frame = to_plane @ figure.frame @ onto((-x, -y, 1 + x, 1 + y))
        box = Box(*map(round, bounds(frame))) & Box.around(owners)
        if not box.area:
            continue
        within = functools.partial(
            warped,
            to_plane=affine(1, 0, 0, 1, -box.x0, -box.y0) @ frame,
            size=(box.width, box.height),
        )
        own = within(figure.pixels)
        shows = covers = within(np.ones((1, 1), np.uint8)) > 0
        if figure.overlay:
            shows = within((~figure.overlay.absent).view(np.uint8)) > 0
            box.of(ink)[shows] = within(figure.overlay.ink)[shows]
            box.of(opacity)[shows] = within(figure.overlay.opacity)[shows]
        unlike = cv2.absdiff(box.of(stored), own).max(-1) > _UNLIKE_LEVELS
        box.of(replaced)[shows & unlike & box.of(is_stored)] = 1
        box.of(pixels)[shows], box.of(owners)[shows] = own[shows], number
        box.of(stored)[covers], box.of(is_stored)[covers] = own[covers], True
    figure = dataclasses.replace(
        group[0],
        pixels=pixels,
        frame=onto((left, top, left + shape[1] / scale, top + shape[0] / scale)),
        joins=(),
        overlay=Overlay(ink, opacity, np.zeros(shape, bool), scale),
    )
    return Collage(figure, owners, cv2.morphologyEx(replaced, cv2.MORPH_OPEN, _ROUNDING) > 0)
