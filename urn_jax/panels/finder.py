"""From a figure to its panels."""

from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from urn_jax.core.boxes import Box
from urn_jax.core.images import Pixels
from urn_jax.core.planes import scaled
from urn_jax.panels.candidates import (
    MIN_SIDE,
    REACH,
    Candidate,
    candidates,
    chosen,
    final_kind,
    is_flat,
    pooled,
)
from urn_jax.panels.canvas import KIND_STRIDE, KINDS, Maps, thumbnail_scale, working_scale
from urn_jax.panels.cores import components
from urn_jax.panels.edges import PAPER, meet_at_a_seam

SHIPPED = Path(__file__).parents[1] / "shipped" / "panels.safetensors"

# A thumbnail is trusted with panels that fill this share of the figure, and have so sure a core.
_LARGE, _SURE_FROM_AFAR = 0.1, 0.85
# From this IoU on, two views have found the same panel.
_SAME = 0.8
# Close-up panels that cover this share of a thumbnail's panel make it up.
_MADE_UP = 0.6
# Flow plots that touch share a frame, and are no quadrants, if all their sides are within this
# share of each other and over so many pixels of the canvas.
_SQUARE, _SMALLEST_PLOT = 0.85, 80
# An unclaimed part is a picture with this probability, over so many cells of the map of kinds.
_PICTURED, _MIN_CELLS = 0.4, 40
# It is also darker than the page over this share of its box, unlike the inside of a chart.
_INKED = 0.35
# An image whose panels cover under this share of it may itself be one.
_CRUMBS = 0.1
# The odds from which it is a blot. They are halved if under this share of it is white.
_BARE_BLOT, _NO_PAGE = 0.3, 0.02
# In grey levels, how far a blot's colours stray from one tint, on average; and the odds
# that a picture with more hues needs.
_OTHER_HUES, _BLOT_IN_COLOUR = 2, 0.6


class Panel(NamedTuple):
    """One unbroken rectangle of picture, without its frame. `kind` is one of `KINDS`."""

    box: Box
    kind: str


class Layout(NamedTuple):
    """A figure's panels in reading order, and what else in it looks like a picture."""

    panels: list[Panel]
    unclaimed: list[Box]


def _maps(pixels: Pixels, scale: float, weights: Path) -> Maps:
    # Imported late, so that a command that meets no figure does not load JAX.
    from urn_jax.panels.prediction import predict

    return predict(scaled(pixels, scale), weights)


def _with_large(figure: Pixels, close: list[Candidate], far: list[Candidate]) -> list[Candidate]:
    """Adds what a thumbnail shows: a large panel is wider than the network can see from close up.

    A panel that both views found gets the mean of their odds.
    """
    for large in (c for c in far if c.box.area > _LARGE * Box.around(figure).area):
        if same := [c for c in close if c.box.iou(large.box) > _SAME]:
            both = same[0]._replace(
                sure=max(same[0].sure, large.sure), odds=(same[0].odds + large.odds) / 2
            )
            close = [both if c is same[0] else c for c in close]
        else:
            shares = [(c.box & large.box).area for c in chosen(figure, close)]
            if sum(shares) < _MADE_UP * large.box.area and large.sure > _SURE_FROM_AFAR:
                close = [*close, large]
    return close


def _union(a: Box, b: Box) -> Box:
    return Box(min(a.x0, b.x0), min(a.y0, b.y0), max(a.x1, b.x1), max(a.y1, b.y1))


def _belong_together(figure: Pixels, a: Panel, b: Panel, reach: float) -> bool:
    """Blots that only a seam parts, since a splice that cut its panel would never be flagged; and
    pieces of a flow plot that only the line of a gate parts."""
    if a.kind == b.kind == "flow":
        sides = a.box.width, a.box.height, b.box.width, b.box.height
        are_plots = min(sides) > max(_SQUARE * max(sides), _SMALLEST_PLOT * reach / REACH)
        return not are_plots and (a.box.grown(round(reach) + 1, round(reach) + 1) & b.box).area > 0
    return a.kind == b.kind == "blot" and meet_at_a_seam(figure, a.box, b.box, reach)


def _rejoined(figure: Pixels, panels: list[Panel], reach: float) -> list[Panel]:
    done: list[Panel] = []
    for new in panels:
        while old := next((p for p in done if _belong_together(figure, p, new, reach)), None):
            done.remove(old)
            new = new._replace(box=_union(old.box, new.box))
        done.append(new)
    return done


def _as_one_panel(figure: Pixels, maps: Maps) -> list[Panel]:
    """The whole image, if it is a picture although it shows no core. A strip of bare membrane is
    much like a chart's bar, but a bar comes on a page."""
    whole = Candidate(Box.around(figure), 1, maps.kinds.mean((0, 1)))
    least = _BARE_BLOT if (figure[::2, ::2] >= PAPER).mean() > _NO_PAGE else _BARE_BLOT / 2
    is_blot_like = whole.odds[KINDS.index("blot")] > least and not is_flat(figure)
    is_panel = is_blot_like or chosen(figure, [whole])
    return [Panel(whole.box, whole.kind)] if is_panel else []


def _extended(figure: Pixels, box: Box, reach: float) -> Box:
    """A blot that crosses its whole file also fills it, as far as no line or gap comes between."""
    whole = Box.around(figure)
    for axis, start, stop in (0, box.y0, box.y1), (1, box.x0, box.x1):
        for rest in whole.span(axis, 0, start), whole.span(axis, stop, figure.shape[axis]):
            is_wide = min(rest.width, rest.height) > 2 * reach
            if is_wide and meet_at_a_seam(figure, box, rest, reach):
                box = _union(box, rest)
    return box


def _unclaimed(figure: Pixels, maps: Maps, scale: float, panels: list[Panel]) -> list[Box]:
    """Parts that the network takes for a picture, in which it found no panel."""
    pictured, zoom = (1 - maps.kinds[..., -1] > _PICTURED).view(np.uint8), KIND_STRIDE / scale
    for box, _ in panels:
        cells = Box(*(round(edge / zoom) for edge in box)).grown(1, 1)
        (cells & Box.around(pictured)).of(pictured)[:] = 0
    parts = (box for box, shape in components(pictured > 0) if shape.sum() >= _MIN_CELLS)
    boxes = (Box(*(round(edge * zoom) for edge in box)) & Box.around(figure) for box in parts)
    inked = (box for box in boxes if box.area and (box.of(figure) < PAPER).mean() > _INKED)
    kept = [box for box in inked if not is_flat(box.of(figure))]
    return [box for box in kept if not any(other != box == box & other for other in kept)]


def find_panels(figure: Pixels, weights: Path = SHIPPED) -> Layout:
    """The blots, micrographs, photographs and flow plots in a figure."""
    scale, small = working_scale(figure), thumbnail_scale(figure)
    if min(figure.shape[:2]) * scale < MIN_SIDE or not cv2.meanStdDev(figure)[1].any():
        return Layout([], [])
    maps = _maps(figure, scale, weights)
    found = pooled(list(candidates(figure, maps, scale)))
    if small < scale:
        far = candidates(figure, _maps(figure, small, weights), small)
        found = _with_large(figure, found, list(far))
    panels = [Panel(c.box, final_kind(figure, c)) for c in chosen(figure, found)]
    panels = _rejoined(figure, panels, REACH / scale)
    if sum(panel.box.area for panel in panels) < _CRUMBS * Box.around(figure).area:
        panels = _as_one_panel(figure, maps) or panels
    if len(panels) == 1 and panels[0].kind == "blot":
        panels = [Panel(_extended(figure, panels[0].box, REACH / scale), "blot")]
    panels.sort(key=lambda panel: (panel.box.y0, panel.box.x0))
    return Layout(panels, _unclaimed(figure, maps, scale, panels))


def _has_one_hue(pixels: Pixels) -> bool:
    """Whether its colour follows from its grey level, as that of a stain or a film does."""
    colours = cv2.resize(pixels, (64, 64), interpolation=cv2.INTER_AREA).reshape(-1, 3)
    powers = np.vander(colours.mean(1) / 255, 3)
    return bool(np.abs(colours - powers @ np.linalg.lstsq(powers, colours)[0]).mean() < _OTHER_HUES)


def is_blot(pixels: Pixels, weights: Path = SHIPPED) -> bool:
    """Whether a picture as a whole is more like a blot or gel than any other kind of panel.

    The network knows few everyday photographs, so a picture of many hues must be beyond doubt.
    """
    odds = _maps(pixels, thumbnail_scale(pixels), weights).kinds.mean((0, 1))
    blot = odds[KINDS.index("blot")]
    return bool(blot == odds[:-1].max() and (blot > _BLOT_IN_COLOUR or _has_one_hue(pixels)))
