"""Drawn pictures of the kinds that the labelled figures have few of."""

import cv2
import matplotlib
import numpy as np

from tools.panels.choices import BLACK, WHITE, any_colour, any_grey, near
from urn_jax.core.images import Pixels
from urn_jax.core.planes import smooth
from urn_jax.data.degradations import to_uint8
from urn_jax.data.forge.tools import Rng, between, blend, chance, clouds, log_uniform, pick

SIDE = 160
_SHAPE = SIDE, SIDE
_Y, _X = np.mgrid[-1 : 1 : SIDE * 1j, -1 : 1 : SIDE * 1j].astype(np.float32)


def _flat(colour: tuple[int, ...]) -> np.ndarray:
    return np.full((*_SHAPE, 3), colour, np.float32)


def _noise(rng: Rng, size: float) -> np.ndarray:
    return clouds(rng, _SHAPE, (max(int(size), 1),) * 2)


def _spots(rng: Rng, count: float, radius: float) -> np.ndarray:
    ink = np.zeros(_SHAPE, np.uint8)
    for x, y, a, b, turn in rng.random((int(count), 5)).tolist():
        axes = 2 * radius * (0.4 + a), 2 * radius * (0.4 + (a + b) / 2)
        cv2.ellipse(ink, ((x * SIDE, y * SIDE), axes, 180 * turn), 130 + 125 * b, -1, cv2.LINE_AA)
    return smooth(ink.astype(np.float32) / 255, 0.6)


def _photographed(rng: Rng, picture: np.ndarray) -> np.ndarray:
    light = 1 + rng.uniform(0, 0.06) * _noise(rng, 90) + rng.uniform(0, 0.02) * _noise(rng, 1)
    return smooth(picture, rng.uniform(0.3, 0.9)) * light[..., None]


def draw_flow(rng: Rng) -> Pixels:
    """The inside of a flow plot's axes: clouds of events as dots or contours, and gates."""
    side = between(rng, 90, 220)
    counts, total = np.zeros((side, side), np.float32), log_uniform(rng, 500, 16000)
    picture = np.full((side, side, 3), 255, np.uint8)
    for _ in range(between(rng, 1, 4)):
        shape = np.diag(np.exp(rng.uniform(-3.8, -2.1, 2))) + rng.normal(0, 0.02, (2, 2))
        events = rng.standard_t(7, (int(total * log_uniform(rng, 0.05, 1)), 2)) @ shape
        x, y = (side * (events + rng.uniform((0.1, 0.25), (0.75, 0.9)))).astype(int).T
        seen = (x < side) & (y >= 0)
        x, y = x[seen].clip(0), y[seen].clip(None, side - 1)
        np.add.at(counts, (y, x), 1)
        picture[y, x] = any_colour(rng, 0, 220)
    density = smooth(counts, side / 60)
    density = (density / density.max()) ** rng.uniform(0.4, 0.9)
    style, ink = rng.random(), near(rng, [BLACK, BLACK, (230, 0, 0), (0, 0, 200)], 8)
    colours = matplotlib.colormaps[pick(rng, ("jet", "turbo"))](density, bytes=True)[..., :3]
    if style < 0.45:
        picture[counts > 0] = colours[counts > 0]
    elif style < 0.9:
        picture[counts > 0] = ink
    if 0.68 < style < 0.9:
        levels = (density * between(rng, 5, 10)).astype(np.uint8)
        picture[levels > 0] = WHITE
        lines = cv2.dilate(levels, np.ones((2, 2))) > levels
        picture[lines] = ink if chance(rng, 0.7) else colours[lines]
    gate = pick(rng, (BLACK, BLACK, any_grey(rng, 0, 160), any_colour(rng)))
    x, y = (side * rng.uniform(0.25, 0.75, 2)).astype(int).tolist()
    if chance(rng, 0.5):
        picture[y], picture[:, x] = gate, gate
    elif chance(rng, 0.75):
        corners = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) * rng.uniform(0.1, 0.3, 2)
        corners += rng.normal(0, pick(rng, (0, 0.05)), (4, 2))
        cv2.polylines(picture, [(side * corners + (x, y)).astype(np.int32)], True, gate)
    return picture


def draw_dish(rng: Rng) -> Pixels:
    """A round dish or well with colonies, cut out or on its bench."""
    radius, stained = np.hypot(_X, _Y) / rng.uniform(0.94, 1.02), chance(rng, 0.65)
    agars = [(235, 230, 240), (200, 195, 215), (245, 245, 245), (190, 190, 190)]
    agar = near(rng, agars if stained else [(60, 60, 55), (170, 150, 90), (140, 40, 40)], 7)
    ink = near(rng, [(90, 40, 150), (50, 50, 150), (70, 70, 80)] if stained else [WHITE], 18)
    colonies = _spots(rng, log_uniform(rng, 4, 900), log_uniform(rng, 0.6, 2.6)) * (radius < 0.9)
    dish = blend(_flat(agar), _flat(ink), colonies)
    cut_out = chance(rng, 0.55)
    if not cut_out:
        dish = blend(dish, _flat(pick(rng, (agar, any_grey(rng)))), np.float32(radius > 1))
    for _ in range(3):
        rim = np.exp(-(((radius - rng.uniform(0.88, 1)) / rng.uniform(0.008, 0.03)) ** 2))
        dish = blend(dish, _flat(any_grey(rng, 40)), rim * (0.6 + 0.2 * _noise(rng, 40)))
    dish = _photographed(rng, dish)
    dish[(radius > 1) & cut_out] = 255
    return to_uint8(dish)


def draw_specimens(rng: Rng) -> Pixels:
    """Rows of tumours, organs, animals or leaves on a cloth, often beside a ruler."""
    cloth = near(rng, [(240, 240, 240), (70, 130, 190), (60, 130, 110), (25, 25, 25), WHITE], 7)
    flesh = [(190, 110, 100), (130, 45, 40), (215, 170, 150), (70, 120, 50), (50, 45, 45)]
    rows, columns = between(rng, 1, 4), between(rng, 1, 6)
    y, x = ((axis + 1) * count % 2 - 1 for axis, count in ((_Y, rows), (_X, columns)))
    size = SIDE / max(rows, columns)
    depth = rng.uniform(0.45, 0.8) - np.hypot(x, y) + 0.1 * _noise(rng, size / 3)
    shade = 0.75 + 0.6 * depth.clip(0) + 0.12 * _noise(rng, size / 6) + 0.05 * _noise(rng, 2)
    body = blend(_flat(near(rng, flesh, 12)), _flat(pick(rng, flesh)), _noise(rng, 14).clip(0, 0.6))
    body = body * shade[..., None] + 120 * (_noise(rng, 3)[..., None] - 1.6).clip(0)
    shadow = smooth(np.roll(np.float32(depth > 0), 2, (0, 1)), 2)[..., None]
    picture = blend(_flat(cloth) * (1 - 0.3 * shadow), body, (20 * depth).clip(0, 1))
    if chance(rng, 0.6):
        pitch = between(rng, 2, 4)
        picture[-16:] = any_grey(rng, 150, 240)
        picture[-16:-11, ::pitch] = picture[-16:-6, :: 5 * pitch] = 50
    return to_uint8(_photographed(rng, picture))


def draw_cells(rng: Rng) -> Pixels:
    """Cells under fluorescence, stained tissue, or a grey field as in phase contrast."""
    size, style = log_uniform(rng, 1.2, 14), rng.random()
    cells = _spots(rng, 1 + log_uniform(rng, 0.02, 1) * 3000 / size**2, size)
    cells *= 1 + 0.25 * _noise(rng, size / 2)
    tissue = _noise(rng, 8 * size) + _noise(rng, 2 * size) / 2 + _noise(rng, 2) / 4
    if style < 0.35:
        dyes = 255 * rng.permutation(np.eye(3, dtype=np.float32)) * log_uniform(rng, 0.15, 1.2)
        picture = cells[..., None] * dyes[0] + tissue.clip(0)[..., None] * dyes[1] * rng.random()
    elif style < 0.75:
        stain = near(rng, [(225, 140, 190), (170, 120, 80), (200, 200, 220), (230, 180, 200)], 12)
        glass = _flat(near(rng, [(243, 240, 243), (225, 222, 220)], 4))
        picture = blend(glass, _flat(stain), (tissue + rng.uniform(-1, 1.5)).clip(0, 1))
        picture = blend(picture, _flat(near(rng, [(90, 60, 150)], 20)), cells.clip(0, 0.9))
    else:
        relief = pick(rng, (cells - np.roll(cells, 2, (0, 1)), smooth(cells, 2) - cells))
        picture = _flat(any_grey(rng, 70, 210)) + (rng.uniform(40, 160) * relief)[..., None]
    return to_uint8(_photographed(rng, picture))
