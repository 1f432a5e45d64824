"""Edges that a file's layout made. URN must not be credited with them."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from urn_jax.core.boxes import Box
from urn_jax.core.images import Pixels
from urn_jax.documents import assembly
from urn_jax.documents.assembly import Joined
from urn_jax.panels.split import split
from urn_jax.screening.findings import Contact, Figure

# The network marks a band of 7 pixels, with soft sides.
_REACH = 6
_RIPPLES = 9
_NEIGHBOURHOOD = 16
_MARGIN = 4


def _crossing(joins: Sequence[Box], panel: Box, margin: int) -> Iterator[tuple[int, int]]:
    """The axis of each join that is more than `margin` inside a panel, and its place along it."""
    for join in joins:
        axis, at = (0, join.y0 - panel.y0) if join.width else (1, join.x0 - panel.x0)
        if margin < at < (panel.height, panel.width)[axis] - margin:
            yield axis, at


def without_layout(
    probability: np.ndarray, panel: Box, joins: Sequence[Box], *, framed: bool
) -> np.ndarray:
    """A panel's map without responses that run along a join of strips, or along its own frame.

    JPEG leaves ripples beside a frame. A junction that crosses either kind of line is kept.
    """
    probability = probability.copy()
    spans = [(axis, at - _REACH, at + _REACH) for axis, at in _crossing(joins, panel, -_REACH)]
    for axis, length in enumerate(probability.shape if framed else ()):
        margin = min(_RIPPLES, length // 4)
        spans += [(axis, 0, margin), (axis, length - margin, length)]
    for axis, start, stop in spans:
        rows = probability.swapaxes(0, axis)
        beside = rows[[row for row in (start - 1, stop) if 0 <= row < len(rows)]]
        rows[max(start, 0) : stop] = rows[max(start, 0) : stop].clip(0, beside.max(0, initial=0))
    return probability


def _continues(pixels: Pixels, at: int) -> bool:
    """Whether row `at` follows from the one above about as well as the rows around it do."""
    start = max(at - _NEIGHBOURHOOD, 0)
    rows = pixels[start : at + _NEIGHBOURHOOD].astype(np.int16)
    steps = np.abs(np.diff(rows, axis=0)).mean((1, 2))
    return bool(steps[at - start - 1] <= 2 * np.delete(steps, at - start - 1).max() + 2)


def broken_joins(figure: Figure, joins: Sequence[Box], blot: Box) -> list[Contact]:
    """Pieces can be shaped like strips and yet be two pictures. Then the blot breaks at a join."""
    line = np.zeros((blot.height, blot.width), bool)
    for axis, at in _crossing(joins, blot, _MARGIN):
        if not _continues(blot.of(figure.pixels).swapaxes(0, axis), at):
            line.swapaxes(0, axis)[at - 1 : at + 1] = True
    return [Contact(figure, blot, line)] if line.any() else []


def contacts(pictures: Sequence[Joined], figures: Sequence[Figure]) -> Iterator[Contact]:
    """Blots, as the page shows them, that are made of more than one stored picture."""
    by_picture = {id(picture): figure for picture, figure in zip(pictures, figures, strict=True)}
    for group in assembly.touching(pictures):
        pixels, place, owners = assembly.collage(group)
        whole = by_picture[id(group[0])]._replace(pixels=pixels, place=place)
        for box in (panel.box for panel in split(pixels) if panel.kind == "blot"):
            labels = box.of(owners).astype(np.float32)
            line = cv2.morphologyEx(labels, cv2.MORPH_GRADIENT, np.ones((3, 3))) > 0
            line &= cv2.erode(labels, np.ones((3, 3))) > 0
            if line[_MARGIN:-_MARGIN, _MARGIN:-_MARGIN].any():
                yield Contact(whole, box, line)
