"""Panels' edges at the figure's full resolution, which the network does not see."""

import numpy as np

from urn_jax.core.boxes import Box
from urn_jax.core.images import Pixels

PAPER = 252
"""The darkest grey of a white page, once it has been compressed."""

# In grey levels. A fainter straight step may be JPEG's blocks.
_FAINTEST = 2
# Ringing beside an edge stays under this share of its step.
_RINGING = 0.25
# A frame or a margin is this even along its length, and stands out by at least as much.
_EVEN = 12
# A line or a gap shows along this share of its length. Bands may touch the rest.
_ALONG = 0.6
# So many columns, evenly spaced, stand for a row.
_SAMPLES = 96


def _sampled(rows: Pixels) -> np.ndarray:
    return rows[:, :: 1 + rows.shape[1] // _SAMPLES].astype(np.int16)


def _top(rows: Pixels, guess: float, reach: float) -> int:
    """The first row of a panel that starts near row `guess`.

    An edge is a step between two rows that most columns share. A frame has two, and a blurred
    edge several. The innermost is taken, so that none of them is left in the panel.
    """
    first, last = max(round(guess - reach), 1), min(round(guess + reach), len(rows) - 1)
    near = _sampled(rows[first - 1 : last + 1])
    rises = np.sort(np.diff(near, axis=0), axis=1)
    # Bands may hide half of a frame's inner edge. A step down must be wider, or it may be bands.
    steps = np.maximum(rises[:, rises.shape[1] // 2], -rises[:, 3 * rises.shape[1] // 4]).max(-1)
    at_border, faintest = guess <= 2 * reach, _FAINTEST
    if at_border:
        # Only a frame or a margin keeps a panel from its file's border.
        low, high = np.quantile(_sampled(rows[:1]).mean(-1), (0.15, 0.85))
        faintest = _FAINTEST if low >= PAPER else max(_EVEN, high - low)
    edges = np.flatnonzero(steps > max(faintest, _RINGING * steps.max(initial=0)))
    if len(edges):
        return first + int(edges[-1])
    return 0 if at_border else round(guess)


def snapped(figure: Pixels, guess: np.ndarray, reach: float) -> Box:
    """The box x0, y0, x1, y1, with each side moved onto an edge within `reach`, if there is one."""
    height, width = figure.shape[:2]
    x0, y0, x1, y1 = guess.tolist()
    rough = Box(*map(round, (x0, y0, x1, y1))) & Box.around(figure)
    rows, columns = figure[:, rough.x0 : rough.x1], figure[rough.y0 : rough.y1].swapaxes(0, 1)
    down, across = min(reach, rough.height / 5), min(reach, rough.width / 5)
    return Box(
        _top(columns, x0, across),
        _top(rows, y0, down),
        width - _top(columns[::-1], width - x1, across),
        height - _top(rows[::-1], height - y1, down),
    )


def meet_at_a_seam(figure: Pixels, a: Box, b: Box, reach: float) -> bool:
    """Whether two boxes make up one rectangle, with neither a line nor a gap between them.

    A line is darker or lighter than both its sides, and a gap is white. A bare step is a
    splice's seam.
    """
    for pixels, boxes in (figure, (a, b)), (figure.swapaxes(0, 1), (_turned(a), _turned(b))):
        upper, lower = sorted(boxes, key=lambda box: box.y0)
        misfits = upper.x0 - lower.x0, upper.x1 - lower.x1, upper.y1 - lower.y0
        if max(map(abs, misfits)) <= 2 * reach:
            (start, stop), beyond = sorted((upper.y1, lower.y0)), round(reach)
            shared = (upper & lower)._replace(y0=max(start - beyond, 0), y1=stop + beyond)
            rows = _sampled(shared.of(pixels)).mean(-1)
            ridges = rows - rows[[0, -1]].max(0), rows[[0, -1]].min(0) - rows
            marks = (*(ridge > _FAINTEST for ridge in ridges), rows >= PAPER)
            return all(mark.mean(1).max() < _ALONG for mark in marks)
    return False


def _turned(box: Box) -> Box:
    return Box(box.y0, box.x0, box.y1, box.x1)
