"""Edges that a file's layout made or declares. They are taken out of the network's map."""

from collections.abc import Iterator, Sequence

import numpy as np

from urn_jax.core.boxes import Box
from urn_jax.screening.pages import SplitFigure

# The network marks a band of 7 pixels, with soft sides.
_REACH = 6
_RIPPLES = 9


def crossing(joins: Sequence[Box], panel: Box, margin: int) -> Iterator[tuple[int, int]]:
    """The axis of each join that is more than `margin` inside a panel, and its place along it."""
    for join in joins:
        axis, at = (0, join.y0 - panel.y0) if join.width else (1, join.x0 - panel.x0)
        if margin < at < (panel.height, panel.width)[axis] - margin:
            yield axis, at


def undeclared(probability: np.ndarray, figure: SplitFigure, panel: Box) -> np.ndarray:
    """A panel's map without responses that run along a join of strips, or along its own frame.

    JPEG leaves ripples beside a frame. A junction that crosses either kind of line is kept.
    """
    probability = probability.copy()
    joins, framed = figure.source.joins, panel != Box.around(figure.pixels)
    spans = [(axis, at - _REACH, at + _REACH) for axis, at in crossing(joins, panel, -_REACH)]
    for axis, length in enumerate(probability.shape if framed else ()):
        margin = min(_RIPPLES, length // 4)
        spans += [(axis, 0, margin), (axis, length - margin, length)]
    for axis, start, stop in spans:
        rows = probability.swapaxes(0, axis)
        beside = rows[[row for row in (start - 1, stop) if 0 <= row < len(rows)]]
        rows[max(start, 0) : stop] = rows[max(start, 0) : stop].clip(0, beside.max(0, initial=0))
    return probability
