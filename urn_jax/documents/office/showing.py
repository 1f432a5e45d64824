"""Compares a slide or a paragraph, as Office draws it, with the pictures that it stores."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence

import cv2
import numpy as np

from urn_jax.documents import overlays
from urn_jax.documents.geometry import onto, overlaps, warped
from urn_jax.documents.office import shapes
from urn_jax.documents.pages import OPAQUE, Figure, Overlay


def overlaid(
    figures: Sequence[Figure],
    drawn: Mapping[int, shapes.Shape],
    pieces: Mapping[int, Figure],
    layer: Callable[[int], np.ndarray],
) -> list[Figure]:
    """The figures, each with what is painted over it. Shapes and pieces are keyed by their turns.

    Args:
        layer: Decodes a piece again, as RGBA with its colours multiplied by its opacity.
    """
    placed = {turn: shape.place for turn, shape in drawn.items()}
    placed |= {turn: piece.place for turn, piece in pieces.items() if piece.place}
    turns = np.array(sorted(placed))
    places = np.array([placed[turn] for turn in turns])

    def is_drawing(turn: int) -> bool:
        return overlays.is_plain(pieces[turn]) or overlays.is_mostly_clear(layer(turn)[..., 3])

    def overlay(figure: Figure, later: list[int]) -> Overlay:
        assert figure.frame is not None
        size, scale = overlays.resolution(figure)
        to_plane = onto((0, 0, *size)) @ np.linalg.inv(figure.frame)
        plane, absent = np.zeros((*size[::-1], 4), np.uint8), np.zeros(size[::-1], bool)
        for turn in later:
            if turn in drawn:
                shapes.paint(plane, drawn[turn], to_plane, scale)
                continue
            painted = warped(layer(turn), to_plane @ pieces[turn].frame, size)
            if is_drawing(turn):
                clear = cv2.merge([255 - painted[..., 3]] * 4)
                plane = cv2.add(cv2.multiply(plane, clear, scale=1 / 255), painted)
            else:
                absent |= painted[..., 3] >= OPAQUE
        return Overlay(plane[..., :3].copy(), plane[..., 3].copy(), absent, scale)

    found = []
    for figure in figures:
        if figure.place is None or overlays.is_plain(figure):
            found.append(dataclasses.replace(figure, is_drawing=figure.place is not None))
            continue
        met = turns[overlaps(places, figure.place).min(1) > 0].tolist()
        first, later = min(figure.turns), [turn for turn in met if turn > max(figure.turns)]
        # Being clear only matters over another picture, and finding out takes a second decoding.
        is_clear = any(turn < first for turn in pieces.keys() & met) and is_drawing(first)
        over = overlay(figure, later) if later else None
        found.append(dataclasses.replace(figure, overlay=over, is_drawing=is_clear))
    return found
