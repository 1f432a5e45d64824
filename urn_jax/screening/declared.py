"""Edges that a page's layout made, declares or hides. They leave the network's map."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from urn_jax.core.boxes import Box
from urn_jax.core.images import Mask
from urn_jax.documents.pages import OPAQUE, Figure, Overlay, fitted

# The network marks a band of 7 pixels, with soft sides.
_REACH = 6
_RIPPLES = 9  # JPEG disturbs the block of 8 pixels beside a frame.
_RESPONSE = 0.25  # The probability at which such a band is measured, soft sides and all.
_MISPLACED = 1.0  # A line that is drawn by hand misses its junction by up to this many points.
_THICKEST_STROKE = 2.0  # In points: lettering and most lines are thinner, and bands are not.
_VISIBLE_LEVELS = 20  # A line that changes the picture by less conceals a junction.
_FAINT_LINE = 64  # The opacity, of 255, that a hairline reaches in an overlay.
_UNSEEN_SHARE = 0.95  # With this much of it hidden, only a rim of a panel is left.


def crossing(joins: Sequence[Box], panel: Box, margin: int) -> Iterator[tuple[int, int]]:
    """The axis of each join that is more than `margin` inside a panel, and its place along it."""
    for join in joins:
        axis, at = (0, join.y0 - panel.y0) if join.width else (1, join.x0 - panel.x0)
        shared = join & panel
        if (
            max(shared.width, shared.height) > 0
            and margin < at < (panel.height, panel.width)[axis] - margin
        ):
            yield axis, at


def solid(overlay: Overlay) -> Mask:
    """Where opaque shapes lie that are thicker than a stroke."""
    side = 2 * round(_THICKEST_STROKE * overlay.scale / 2) + 1
    opaque = (overlay.opacity >= OPAQUE).view(np.uint8)
    square = np.ones((side, side), np.uint8)
    return np.asarray(cv2.morphologyEx(opaque, cv2.MORPH_OPEN, square, borderValue=0) > 0)


def is_shown(figure: Figure, panel: Box) -> bool:
    """Whether a reader of the page sees a panel, at least in part."""
    overlay = figure.overlay_of(panel)
    return overlay is None or bool(np.mean(solid(overlay) | overlay.absent) < _UNSEEN_SHARE)


def drawn(figure: Figure, panel: Box) -> Mask:
    """Where the page draws something over a panel that a reader can see, or a white gap."""
    if (overlay := figure.overlay_of(panel)) is None:
        return np.zeros((panel.height, panel.width), bool)
    ink, opacity = overlay.ink.astype(np.int16), overlay.opacity[..., None].astype(np.int16)
    stored = fitted(panel.of(figure.pixels), Box.around(ink))
    # What is shown, less what is stored, is ink − opacity × stored.
    changed = np.abs(ink - opacity / np.float32(255) * stored).max(-1) >= _VISIBLE_LEVELS
    white = (ink >= opacity - 1).all(-1)
    return fitted((overlay.opacity >= _FAINT_LINE) & (changed | white), panel)


def tolerance(figure: Figure) -> int:
    """How many of a figure's pixels a line may lie beside the junction that it declares."""
    return max(round(_MISPLACED * figure.scale), 2)


def widened(mask: Mask, reach: int) -> Mask:
    """By `reach` pixels, but at most a quarter of the way across: a frame must leave a middle."""
    kernel = np.ones([2 * min(reach, side // 4) + 1 for side in mask.shape], np.uint8)
    return np.asarray(cv2.dilate(mask.view(np.uint8), kernel) > 0)


def undeclared(probability: np.ndarray, figure: Figure, panel: Box) -> np.ndarray:
    """A panel's map with only the responses that the page neither explains nor hides."""
    probability = _without_layout(probability, figure, panel)
    if (overlay := figure.overlay_of(panel)) is None:
        return probability
    marked = drawn(figure, panel) | fitted(solid(overlay) | overlay.absent, panel)
    slack = tolerance(figure)
    # A response that runs along a mark goes in its whole width, whatever the panel's resolution.
    depths = cv2.distanceTransform(
        np.pad(probability > _RESPONSE, 1).view(np.uint8), cv2.DIST_L2, 3
    )
    half_width = depths[1:-1, 1:-1][widened(marked, slack)].max(initial=0)
    return np.where(widened(marked, slack + max(round(1.5 * half_width), _REACH)), 0, probability)


def _without_layout(probability: np.ndarray, figure: Figure, panel: Box) -> np.ndarray:
    """A panel's map without responses that run along a join of strips, or along its own frame.

    JPEG leaves ripples beside a frame. A junction that crosses either kind of line is kept.
    """
    probability = probability.copy()
    joins, framed = figure.joins, panel != Box.around(figure.pixels)
    spans = [(axis, at - _REACH, at + _REACH) for axis, at in crossing(joins, panel, -_REACH)]
    for axis, length in enumerate(probability.shape if framed else ()):
        margin = min(_RIPPLES, length // 4)
        spans += [(axis, 0, margin), (axis, length - margin, length)]
    for axis, start, stop in spans:
        rows = probability.swapaxes(0, axis)
        beside = rows[[row for row in (start - 1, stop) if 0 <= row < len(rows)]]
        rows[max(start, 0) : stop] = rows[max(start, 0) : stop].clip(0, beside.max(0, initial=0))
    return probability
