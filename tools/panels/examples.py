"""Training examples: windows on real and composed figures, with the maps that they should give."""

from typing import NamedTuple

import cv2
import numpy as np

from tools.panels import stock as stocks
from tools.panels.composer import compose_figure, compose_files
from tools.panels.labels import UNSURE
from tools.panels.stock import Page, Stock
from urn_jax.core.boxes import Box
from urn_jax.data.degradations import jpeg
from urn_jax.data.forge.tools import Rng, between, chance, log_uniform, pick
from urn_jax.panels.canvas import BORDER, CORE_STRIDE, KIND_STRIDE, KINDS, margin_of_panel

WINDOW = 512
_CELLS = WINDOW // CORE_STRIDE
_REAL_SHARE, _FILES_SHARE = 0.36, 0.2
# Of real figures, the share that get other panels, and that are seen from as far as a thumbnail.
_REFILLED, _FROM_AFAR = 0.3, 0.08
# The share of composed pages that are enlarged, so that some panels are wider than the window.
_ENLARGED = 0.14
# A panel that a zoom has made thinner than this many pixels is not taught.
_THINNEST = 5


class Example(NamedTuple):
    """`core` is the share of each cell that a core covers. Each map has a weight for each cell."""

    canvas: np.ndarray
    core: np.ndarray
    core_weight: np.ndarray
    kind: np.ndarray
    kind_weight: np.ndarray


def _covered(box: np.ndarray, inset: float, cells: Box) -> np.ndarray:
    """The share of each of these cells of the core map that lies `inset` within a box."""
    x0, y0, x1, y1 = ((box + inset * np.array([1, 1, -1, -1])) / CORE_STRIDE).tolist()
    x, y = np.arange(cells.x0, cells.x1, dtype="f"), np.arange(cells.y0, cells.y1, dtype="f")
    across = np.maximum(np.minimum(x1, x + 1) - np.maximum(x0, x), 0)
    return np.maximum(np.minimum(y1, y + 1) - np.maximum(y0, y), 0)[:, None] * across


def targets(page: Page) -> Example:
    """Small panels weigh more, since each counts as one. So do the margin that parts cores,
    and filled areas that are no panel, such as bars."""
    sampled = cv2.resize(page.pixels, (_CELLS, _CELLS), interpolation=cv2.INTER_NEAREST)
    inked = np.uint8(cv2.cvtColor(sampled, cv2.COLOR_RGBA2GRAY) < 245)
    weight = 1 + np.float32(1.5) * cv2.erode(inked, np.ones((4, 4)))
    core, rim, known = np.zeros_like(weight), np.zeros_like(weight), sampled[..., 3] > 0
    outside, kind = ~known, np.full(core.shape, len(KINDS), np.uint8)
    for box, name in zip(page.boxes, page.kinds, strict=True):
        cells = Box(*(box // CORE_STRIDE).astype(int).tolist()).grown(2, 2) & Box.around(core)
        if not cells.area:
            continue
        inside, sides = _covered(box, 0, cells) >= 0.5, box[2:] - box[:2]
        if name == UNSURE or sides.min() < _THINNEST:
            cells.of(known)[inside] = False
            continue
        margin = margin_of_panel(sides.min())
        band = _covered(box, -2, cells) - _covered(box, margin - 1, cells)
        np.maximum(cells.of(core), _covered(box, margin, cells), out=cells.of(core))
        np.maximum(cells.of(rim), band, out=cells.of(rim))
        cells.of(kind)[inside] = KINDS.index(name)
        cells.of(weight)[inside] = np.clip(80 / np.sqrt(sides.prod()), 0.7, 2.5)
    weight *= known
    core_weight = weight * (1 + 1.5 * rim) + np.float32(0.2) * outside
    coarse = (np.s_[:: KIND_STRIDE // CORE_STRIDE],) * 2
    return Example(page.pixels, core, core_weight, kind[coarse], weight[coarse])


def _window(rng: Rng, page: Page, zoom: np.ndarray, border: int) -> Page:
    """A window at `zoom` along x and y, mostly near a panel. It starts at most `border` before
    the page."""
    size = np.array(page.pixels.shape[1::-1])
    reach, centre = WINDOW / zoom, rng.random(2) * size
    if page.kinds and chance(rng, 0.6):
        kind = pick(rng, sorted(set(page.kinds)))
        box = pick(rng, page.boxes[np.equal(page.kinds, kind)])
        centre = rng.uniform(box[:2], box[2:]) + rng.normal(0, reach / 5)
    beyond = border / zoom
    corner = (centre - reach / 2).clip(None, size + beyond - reach).clip(-beyond).astype(int)
    start, stop = corner.clip(0), np.minimum(corner + reach, size).astype(int)
    at = ((start - corner) * zoom).astype(int)
    shown = np.minimum(((stop - start) * zoom).round().astype(int), WINDOW - at)
    part = cv2.resize(Box(*start, *stop).of(page.pixels), shown, interpolation=cv2.INTER_AREA)
    pixels = np.zeros((WINDOW, WINDOW, 4), np.uint8)
    Box(*at, *(at + shown)).of(pixels)[:] = part
    boxes = (page.boxes.reshape(-1, 2, 2) - start) * shown / (stop - start) + at
    return Page(pixels, boxes.reshape(-1, 4), page.kinds)


def _refilled(rng: Rng, figure: Page, stock: Stock) -> Page:
    """A real layout with other panels of the same kinds, so that it is not learnt by heart."""
    pixels, families = figure.pixels.copy(), {kind: stock.family(rng, kind) for kind in KINDS}
    tone = int(rng.integers(1 << 30)) if chance(rng, 0.4) else None
    for corners, kind in zip(figure.boxes, figure.kinds, strict=True):
        box = Box(*map(round, corners)) & Box.around(pixels)
        if kind != UNSURE and min(box.width, box.height) > _THINNEST:
            box.of(pixels)[..., :3] = (
                stocks.blot(rng, families[kind], box.width, box.height, tone)
                if kind == "blot"
                else stocks.picture(rng, families[kind], kind, box.width, box.height)
            )
    return figure._replace(pixels=pixels)


def _real(rng: Rng, stock: Stock) -> Page:
    """A figure with many panels comes up more often."""
    odds = np.sqrt([3 + len(figure.kinds) for figure in stock.figures])
    figure = stock.figures[rng.choice(len(odds), p=odds / odds.sum())]
    if chance(rng, _REFILLED):
        figure = _refilled(rng, figure, stock)
    shortest = np.diff(figure.boxes.reshape(-1, 2, 2), axis=1).min(initial=WINDOW)
    zoom = log_uniform(rng, np.clip(8 / shortest, 0.5, 0.9), 1.5)
    if chance(rng, _FROM_AFAR):
        zoom = rng.uniform(200, 300) / max(figure.pixels.shape)
    page = _window(rng, figure, zoom * rng.uniform(0.88, 1.12, 2), BORDER)
    if chance(rng, 0.3):
        page.pixels[..., :3] = jpeg(
            cv2.cvtColor(page.pixels, cv2.COLOR_RGBA2RGB), between(rng, 50, 95)
        )
    return page


def draw_example(rng: Rng, stock: Stock) -> Example:
    if stock.figures and chance(rng, _REAL_SHARE):
        return targets(_real(rng, stock))
    compose = compose_files if chance(rng, _FILES_SHARE) else compose_figure
    zoom = np.full(2, log_uniform(rng, 1, 2.2) if chance(rng, _ENLARGED) else 1)
    return targets(_window(rng, compose(rng, stock), zoom, pick(rng, (0, BORDER))))


def blank_batch(size: int) -> Example:
    """Of the shapes and types that every batch has."""
    blank = targets(Page(np.zeros((WINDOW, WINDOW, 4), np.uint8), np.zeros((0, 4)), []))
    return Example(*(np.stack([x] * size) for x in blank))
