"""Training examples: windows on real and composed figures, with the maps that they should give."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from tools.panels.composer import compose_figure, compose_files
from tools.panels.labels import UNSURE
from tools.panels.stock import Page, Stock
from urn_jax.data.degradations import jpeg
from urn_jax.data.forge.tools import Rng, between, chance, log_uniform, pick
from urn_jax.panels.canvas import BORDER, CORE_STRIDE, KIND_STRIDE, KINDS, margin_of_panel

WINDOW = 256
_REAL_SHARE, _FILES_SHARE = 0.42, 0.22
# Composing costs more than cutting a window, so each page waits in a pool and gives several.
_POOL, _WINDOWS_A_PAGE = 96, 4


class Example(NamedTuple):
    """`core` is the share of each cell that a core covers. Each map has a weight for each cell."""

    canvas: np.ndarray
    core: np.ndarray
    core_weight: np.ndarray
    kind: np.ndarray
    kind_weight: np.ndarray


def _covered(box: np.ndarray, inset: float) -> np.ndarray:
    """The share of each cell of the core map that lies in a box, `inset` from its sides."""
    starts = np.arange(0, WINDOW, CORE_STRIDE, dtype=np.float32)
    x, y = (
        (np.minimum(high - inset, starts + CORE_STRIDE) - np.maximum(low + inset, starts)).clip(0)
        for low, high in box.reshape(2, 2).T.tolist()
    )
    return np.outer(y, x) / CORE_STRIDE**2


def targets(page: Page) -> Example:
    """Small panels weigh more, since each counts as one. So do the margin that parts cores,
    and filled areas that are no panel, such as bars."""
    core = np.zeros((WINDOW // CORE_STRIDE,) * 2, np.float32)
    kind, known = np.full(core.shape, len(KINDS)), page.pixels[::CORE_STRIDE, ::CORE_STRIDE, 3] > 0
    inked = page.pixels[::CORE_STRIDE, ::CORE_STRIDE, :3].min(-1) < 245
    weight, rim = 1 + 1.5 * cv2.erode(np.float32(inked), np.ones((4, 4))), np.zeros_like(core)
    for box, name in zip(page.boxes, page.kinds, strict=True):
        if (box[2:] <= 0).any() or (box[:2] >= WINDOW).any():
            continue
        inside, sides = _covered(box, 0) >= 0.5, box[2:] - box[:2]
        if name == UNSURE:
            known &= ~inside
            continue
        margin = margin_of_panel(sides.min())
        own = _covered(box, margin)
        core, kind[inside] = np.maximum(core, own), KINDS.index(name)
        weight[inside] = np.clip(80 / np.sqrt(sides.prod()), 0.7, 2.5)
        rim = np.maximum(rim, _covered(box, -2) - _covered(box, margin - 1))
    coarse = (np.s_[:: KIND_STRIDE // CORE_STRIDE],) * 2
    weight *= known
    outside = page.pixels[::CORE_STRIDE, ::CORE_STRIDE, 3] == 0
    core_weight = weight * (1 + 1.5 * rim) + 0.2 * outside.astype(np.float32)
    return Example(page.pixels, core, core_weight, kind[coarse], weight[coarse])


def _window(rng: Rng, page: Page, zoom: float, border: int) -> Page:
    """A window at `zoom`, mostly near a panel. It reaches at most `border` beyond the page."""
    size = np.array(page.pixels.shape[1::-1])
    side, centre = round(WINDOW / zoom), rng.random(2) * size
    if page.kinds and chance(rng, 0.6):
        kind = pick(rng, sorted(set(page.kinds)))
        box = pick(rng, page.boxes[np.equal(page.kinds, kind)])
        centre = rng.uniform(box[:2], box[2:]) + rng.normal(0, side / 5, 2)
    corner = (centre - side / 2).clip(None, size + border - side).clip(-border).astype(int)
    shift = np.hstack([np.eye(2), -corner[:, None]])
    pixels = cv2.warpAffine(page.pixels, shift, (side, side), flags=cv2.INTER_NEAREST)
    pixels = cv2.resize(pixels, (WINDOW, WINDOW), interpolation=cv2.INTER_AREA)
    pixels[..., 3] = 255 * (pixels[..., 3] == 255)
    boxes = (page.boxes - np.tile(corner, 2)) * WINDOW / side
    if chance(rng, 0.5):
        pixels, boxes = cv2.flip(pixels, 1), boxes[:, [2, 1, 0, 3]] * (-1, 1, -1, 1)
        boxes[:, ::2] += WINDOW
    return Page(pixels, boxes, page.kinds)


def _reprinted(rng: Rng, page: Page) -> Page:
    """With other tones, colours and compression, so that real figures are not learnt by heart."""
    curve = 255 * np.linspace(0, 1, 256) ** log_uniform(rng, 0.65, 1.5)
    colour = cv2.LUT(cv2.cvtColor(page.pixels, cv2.COLOR_RGBA2RGB), curve.round().astype(np.uint8))
    if chance(rng, 0.3):
        colour = cv2.transform(colour, pick(rng, (rng.permutation(np.eye(3)), np.ones((3, 3)) / 3)))
    page.pixels[..., :3] = jpeg(colour, between(rng, 50, 95)) if chance(rng, 0.3) else colour
    return page


def examples(rng: Rng, stock: Stock) -> Iterator[Example]:
    """Without end. A real figure with many panels comes up more often."""
    odds = np.sqrt([2 + len(figure.kinds) for figure in stock.figures])
    pool: list[Page] = []
    while True:
        if stock.figures and chance(rng, _REAL_SHARE):
            figure = stock.figures[rng.choice(len(odds), p=odds / odds.sum())]
            shortest = np.diff(figure.boxes.reshape(-1, 2, 2), axis=1).min(initial=WINDOW)
            zoom = log_uniform(rng, np.clip(9 / shortest, 0.45, 1), 1.25)
            yield targets(_reprinted(rng, _window(rng, figure, zoom, BORDER)))
            continue
        if len(pool) < _POOL or chance(rng, 1 / _WINDOWS_A_PAGE):
            compose = compose_files if chance(rng, _FILES_SHARE) else compose_figure
            pool = [*pool[1 - _POOL :], compose(rng, stock)]
        yield targets(_window(rng, pick(rng, pool), 1, pick(rng, (0, BORDER))))
