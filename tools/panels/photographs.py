"""Drawn photographs: dishes, plates, specimens, animals, plants and radiographs."""

import cv2
import matplotlib
import numpy as np

from tools.panels.choices import WHITE, any_colour, any_grey, near
from tools.panels.textures import (
    SHAPE,
    SIDE,
    X,
    Y,
    fibres,
    flat,
    grid,
    noise,
    photographed,
    rough,
    spots,
)
from urn_jax.core.images import Pixels
from urn_jax.core.planes import smooth
from urn_jax.data.degradations import to_uint8
from urn_jax.data.forge.tools import Rng, between, blend, chance, log_uniform, pick, weighted

_CLOTHS = [(240, 240, 240), (70, 130, 190), (60, 130, 110), (25, 25, 25), (190, 185, 175), (5,) * 3]
_FLESH = [(190, 110, 100), (130, 45, 40), (215, 170, 150), (225, 205, 170), (90, 30, 30)]


def _dish(rng: Rng) -> np.ndarray:
    """A round dish with colonies or plaques, cut out or on its bench, or a plate of wells."""
    wells = pick(rng, (1, 1, 1, 1, 1, 2, 3))
    radius = np.hypot(*grid(wells, wells)) / rng.uniform(0.92, 1.02)
    pale = [(235, 230, 240), (200, 195, 215), (245, 245, 245), (190, 190, 190)]
    stains = [(90, 40, 150), (50, 50, 150), (70, 70, 80), (25, 25, 25), (170, 40, 50)]
    agars = [(60, 60, 55), (170, 150, 90), (140, 40, 40), (20, 20, 20)]
    grounds, inks = pick(rng, ((pale, stains),) * 3 + ((stains, pale), (agars, pale)))
    agar, size = near(rng, grounds, 6), log_uniform(rng, 0.6, 5) / wells**0.5
    growth = spots(rng, log_uniform(rng, 3, 1200 / max(size, 1) ** 2), size)
    if chance(rng, 0.25):
        growth = np.maximum(growth, (rough(rng, 40) + rng.uniform(-1, 1)).clip(0, 0.9))
    dish = blend(flat(agar), flat(near(rng, inks, 12)), growth * (radius < 0.9))
    cut_out = wells == 1 and chance(rng, 0.55)
    if not cut_out:
        dish = blend(dish, flat(pick(rng, (agar, any_grey(rng)))), np.float32(radius > 1))
    for _ in range(between(rng, 0, 3)):
        rim = np.exp(-(((radius - rng.uniform(0.88, 1)) / rng.uniform(0.008, 0.03)) ** 2))
        dish = blend(dish, flat(any_grey(rng, 40)), rim * (0.6 + 0.2 * noise(rng, 40)))
    dish = photographed(rng, dish)
    dish[(radius > 1) & cut_out] = 255
    return dish


def _spotted(rng: Rng) -> np.ndarray:
    """Drops of yeast or bacteria in rows, each more dilute than the last."""
    y, x = grid(between(rng, 2, 7), between(rng, 4, 7))
    drops = (12 * (rng.uniform(0.6, 0.85) - np.hypot(x, y) + 0.03 * noise(rng, 9))).clip(0, 1)
    grown = 2 * noise(rng, 2) + 5 * (rng.uniform(-0.3, 1) - X) + 2 * noise(rng, 60)[:, :1]
    agar = near(rng, [(20, 20, 20), (70, 70, 70), (110, 100, 70)], 3)
    colony = near(rng, [(230, 230, 230), (180, 180, 180), (230, 215, 180)], 3)
    return photographed(rng, blend(flat(agar), flat(colony), drops * grown.clip(0, 1)))


def _laid_out(rng: Rng, depth: np.ndarray, colours: list, size: float) -> np.ndarray:
    """Bodies, wherever `depth` is positive, with their shadows on a cloth, often by a ruler."""
    shade = 0.75 + 0.6 * depth.clip(0) + 0.12 * noise(rng, size / 6) + 0.05 * noise(rng, 2)
    body = blend(flat(near(rng, colours, 9)), flat(pick(rng, colours)), noise(rng, 14).clip(0, 0.6))
    body = body * shade[..., None] + 120 * (noise(rng, 3)[..., None] - 1.6).clip(0)
    shadow = smooth(np.roll(np.float32(depth > 0), 2, (0, 1)), 2) * rng.uniform(0, 0.4)
    cloth = flat(near(rng, _CLOTHS, 5)) * (1 - shadow + 0.015 * rough(rng, 20))[..., None]
    picture = blend(cloth, body, (20 * depth).clip(0, 1))
    if chance(rng, 0.4):
        pitch, top = between(rng, 2, 4), SIDE - between(rng, 16, 60)
        ruler = picture[:: pick(rng, (1, 1, -1))][top : top + between(rng, 16, 50)]
        ruler[:] = near(rng, [any_grey(rng, 120, 240)], pick(rng, (0, 20)))
        ruler[0] = ruler[:5, ::pitch] = ruler[:10, :: 5 * pitch] = 50
        for number, x in enumerate(range(0, SIDE, 10 * pitch)):
            ruler[:] = cv2.putText(to_uint8(ruler), str(number), (x, 20), 0, 0.3, (40, 40, 40))
    return picture


def _specimens(rng: Rng) -> np.ndarray:
    """Rows of tumours, organs or leaves."""
    rows, columns = between(rng, 1, 4), between(rng, 1, 6)
    size = SIDE / max(rows, columns)
    depth = rng.uniform(0.45, 0.8) - np.hypot(*grid(rows, columns)) + 0.1 * noise(rng, size / 3)
    colours = pick(rng, (_FLESH, _FLESH, [(70, 120, 50), (130, 150, 60)]))
    return photographed(rng, _laid_out(rng, depth, colours, size))


def _animals(rng: Rng) -> np.ndarray:
    """Mice side by side, often under a false-colour map of luminescence."""
    count = between(rng, 1, 5)
    y, x = grid(1, count)
    x = (x + 0.08 * noise(rng, 60)) * max(2.5 / count, 1)
    parts = [(0, 0, 0.7, 0.55), (0, -0.6, 0.42, 0.3), (0, 0.7, 0.08, 0.4), (0, 0.42, 0.95, 0.07)]
    parts += [(0, -0.35, 0.9, 0.05), (0, -0.55, 0.62, 0.07)]
    depth = np.max([1 - np.hypot((x - a) / w, (y - b) / h) for a, b, w, h in parts], 0) / 2
    coat = pick(rng, ([(215, 170, 160)], [(45, 42, 42)], [(215, 215, 210)], [(150, 150, 150)]))
    picture = _laid_out(rng, depth, coat, SIDE / count)
    if chance(rng, 0.5):
        signal = (noise(rng, 22) - 0.3) * (4 * depth).clip(0, 1) * 0.7
        glow = 255 * matplotlib.colormaps["jet"](signal)[..., :3].astype(np.float32)
        picture = np.where(signal[..., None] > 0.1, glow, picture.mean(-1, keepdims=True))
    return photographed(rng, picture)


def _plants(rng: Rng) -> np.ndarray:
    """Seedlings with their roots, or rosettes on soil."""
    ground = flat(near(rng, [(15, 15, 15), (60, 45, 35), (90, 100, 110), (200, 200, 200)], 5))
    ground *= 1 + rng.uniform(0, 0.2) * rough(rng, 9)[..., None]
    roots = fibres(rng, between(rng, 3, 14), 1, 0.1) * chance(rng, 0.6)
    picture = blend(ground, flat((220, 215, 190)), roots)
    for _ in range(3):
        leaves = spots(rng, between(rng, 3, 20), log_uniform(rng, 3, 14), 1.5)
        green = flat(near(rng, [(70, 130, 50), (120, 160, 60)], 14))
        picture = blend(picture, green * (1 + 0.15 * rough(rng, 12))[..., None], leaves)
    return photographed(rng, picture)


def _radiograph(rng: Rng) -> np.ndarray:
    """A section through a body, as X-rays, magnetic resonance or ultrasound show it."""
    radius = np.hypot(X / rng.uniform(0.6, 1), Y / rng.uniform(0.6, 1)) + 0.05 * noise(rng, 50)
    organs = np.tanh(3 * rough(rng, 45)) * rng.uniform(15, 60) + rng.uniform(2, 25) * noise(rng, 2)
    wall = rng.uniform(0, 150) * np.exp(-(((radius - 0.85) / 0.05) ** 2))
    grey = (rng.uniform(70, 150) + organs + wall) * (25 * (0.95 - radius)).clip(0, 1)
    return photographed(rng, np.dstack([grey + between(rng, 0, 25)] * 3))


def _scene(rng: Rng) -> np.ndarray:
    """Shaded things that hide each other, which is what any photograph looks like from afar."""
    things, palette = np.zeros(SHAPE, np.uint8), [any_colour(rng, 40, 220) for _ in range(3)]
    for number, size in enumerate(np.sort(8 / rng.uniform(0.04, 1, 60))[::-1].tolist()):
        corners = rng.uniform(0, SIDE, 2) + rng.normal(0, size / 2, (between(rng, 4, 9), 2))
        cv2.fillConvexPoly(things, cv2.convexHull(corners.astype(np.int32)), number)
    colours = np.float32([near(rng, [*palette, *_FLESH[:2], WHITE], 12) for _ in range(60)])
    colours = blend(colours, colours.mean(1, keepdims=True), np.float32(rng.uniform(0.2, 0.8)))
    things = cv2.remap(things, *(SIDE / 2 * (a + 1) + 3 * noise(rng, 20) for a in (X, Y)), 0)
    return photographed(rng, colours[things] * (0.85 + 0.12 * rough(rng, 30))[..., None])


def draw(rng: Rng) -> Pixels:
    odds = {_dish: 8, _spotted: 1, _specimens: 4, _animals: 3, _plants: 1, _radiograph: 1}
    return to_uint8(weighted(rng, odds | {_scene: 1})(rng))
