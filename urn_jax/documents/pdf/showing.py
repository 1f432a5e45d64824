"""Compares a PDF page, as a viewer renders it, with the pictures that it stores."""

import dataclasses
from collections.abc import Sequence

import cv2
import numpy as np

from urn_jax.documents import overlays
from urn_jax.documents.geometry import overlaps
from urn_jax.documents.pages import OPAQUE, Figure, Overlay
from urn_jax.documents.pdf.painting import Painting

_BLACK, _WHITE = (0, 0, 0, 255), (255, 255, 255, 255)


def as_shown(painting: Painting, figures: Sequence[Figure]) -> tuple[list[Figure], list[Figure]]:
    """The figures that the page shows, with their overlays, and those that it never paints."""
    turns = np.arange(len(painting))
    drawings, pictures = np.ones(len(turns), bool), np.zeros(len(turns), bool)
    shown, hidden, unpainted = [], [], {}
    for figure in figures:
        if overlays.is_plain(figure):
            shown.append(dataclasses.replace(figure, is_drawing=True))
            continue
        assert figure.frame is not None
        own, (size, _) = np.isin(turns, figure.turns), overlays.resolution(figure)
        alpha = painting.render(own, figure.frame, size)[..., 3]
        if not alpha.any():
            hidden.append(figure)
            continue
        shown.append(dataclasses.replace(figure, is_drawing=overlays.is_mostly_clear(alpha)))
        drawings[own], pictures[own] = shown[-1].is_drawing, not shown[-1].is_drawing
        unpainted[shown[-1]] = alpha == 0

    # Drawings and pictures have a pass each, so that few objects are switched between renderings.
    drawn = {f: _layer(painting, drawings, f, annotated=True) for f in unpainted}
    places = np.array([figure.place for figure in unpainted])
    overlaid = {}
    for (figure, absent), place in zip(unpainted.items(), places, strict=True):
        if np.count_nonzero(overlaps(places, place).min(1) > 0) > 1:
            absent |= _layer(painting, pictures, figure).opacity >= OPAQUE
        if absent.any() or drawn[figure].opacity.any():
            overlay = drawn[figure]._replace(absent=absent)
            overlaid[figure] = dataclasses.replace(figure, overlay=overlay)
    return [overlaid.get(figure, figure) for figure in shown], hidden


def _layer(
    painting: Painting, chosen: np.ndarray, figure: Figure, *, annotated: bool = False
) -> Overlay:
    """Those of the chosen things that are painted after a figure, where they lie over it."""
    assert figure.frame is not None
    frame = figure.frame
    later = chosen & (np.arange(len(chosen)) > max(figure.turns))
    size, scale = overlays.resolution(figure)
    black, white = (
        cv2.cvtColor(
            painting.render(later, frame, size, ground, annotated=annotated), cv2.COLOR_RGBA2RGB
        )
        for ground in (_BLACK, _WHITE)
    )
    opacity = overlays.opacity(black, white)
    return Overlay(black, opacity, np.zeros_like(opacity, bool), scale)
