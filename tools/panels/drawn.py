"""Drawn flow plots, micrographs and raw scans, which the labelled figures have too few of."""

import cv2
import matplotlib
import numpy as np

from tools.panels.choices import BLACK, WHITE, any_colour, any_grey, near, resized
from tools.panels.textures import X, Y, fibres, flat, noise, photographed, rough, spots
from urn_jax.core.images import Pixels
from urn_jax.core.planes import smooth
from urn_jax.data.degradations import to_uint8
from urn_jax.data.forge.tools import Rng, between, blend, chance, clouds, log_uniform, pick


def _gates(rng: Rng, picture: Pixels) -> None:
    """Quadrants, or outlines that may be bolder than the plot's own frame."""
    side, line = len(picture), pick(rng, (1, 1, 2, 3))
    colour = pick(rng, (BLACK, BLACK, any_grey(rng, 0, 160), any_colour(rng)))
    if chance(rng, 0.45):
        shares = pick(rng, (rng.uniform(0.15, 0.85, 2), rng.normal(0.5, 0.03, 2)))
        x, y = (side * shares).astype(int).tolist()
        picture[y : y + min(line, 2)], picture[:, x : x + min(line, 2)] = colour, colour
        return
    for _ in range(pick(rng, (0, 1, 1, 1, 2, 3))):
        centre, reach = side * rng.uniform(0.25, 0.75, 2), side * rng.uniform(0.1, 0.35, 2)
        corners = centre + np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) * reach
        corners += rng.normal(0, pick(rng, (0, 0, 0.05)) * side, (4, 2))
        if chance(rng, 0.15):
            cv2.ellipse(picture, (centre.tolist(), (2 * reach).tolist(), 45), colour, line)
        else:
            cv2.polylines(picture, [np.int32(corners.clip(1, side - 2))], True, colour, line)


def draw_flow(rng: Rng) -> Pixels:
    """The inside of a flow plot's axes: clouds of events as dots or contours, and gates."""
    side = between(rng, 80, 280)
    counts, total = np.zeros((side, side), np.float32), log_uniform(rng, 400, 20000)
    picture = np.full((side, side, 3), 255, np.uint8)
    for _ in range(pick(rng, (1, 1, 2, 2, 3, 4))):
        shape = np.diag(np.exp(rng.uniform(-3.8, -2.1, 2))) + rng.normal(0, 0.02, (2, 2))
        events = rng.standard_t(7, (int(total * log_uniform(rng, 0.1, 1)), 2)) @ shape
        x, y = (side * (events + rng.uniform((0.1, 0.25), (0.8, 0.92)))).astype(int).T
        seen = (x < side) & (y >= 0)
        x, y = x[seen].clip(0), y[seen].clip(None, side - 1)
        np.add.at(counts, (y, x), 1)
        picture[y, x] = any_colour(rng, 0, 220)
    density = smooth(counts, side / 50)
    density = (density / density.max()) ** rng.uniform(0.4, 0.9)
    dots = cv2.dilate(counts, np.ones((pick(rng, (1, 1, 2)),) * 2)) > 0
    style, ink = rng.random(), near(rng, [BLACK] * 4 + [(230, 0, 0), (0, 0, 200), (120,) * 3], 8)
    colours = matplotlib.colormaps[pick(rng, ("jet", "turbo"))](density, bytes=True)[..., :3]
    if style < 0.35:
        picture[dots] = colours[dots]
    elif style < 0.92:
        picture[dots] = ink if style < 0.85 else WHITE
    if 0.6 < style < 0.92:
        levels = (density * between(rng, 4, 12)).astype(np.uint8)
        picture[levels > 0] = WHITE
        lines = cv2.dilate(levels, np.ones((2, 2))) > levels
        picture[lines] = ink if chance(rng, 0.8) else colours[lines]
    _gates(rng, picture)
    return picture


def _structures(rng: Rng, size: float) -> np.ndarray:
    """Cells, rods, fibres, membranes or one large body, from 0 to about 1."""
    style, count = rng.random(), 1 + log_uniform(rng, 0.01, 1) * 3000 / size**2
    if style < 0.55:
        shapes = spots(rng, min(count, 700), size, pick(rng, (1, 1, 1, 2)))
    elif style < 0.7:
        shapes = fibres(rng, int(log_uniform(rng, 1, 60)), between(rng, 1, 3), rng.uniform(0, 2))
    elif style < 0.85:
        shapes = np.exp(-((rng.uniform(3, 9) * noise(rng, 3 * size + 4)) ** 2))
    else:
        outline = np.hypot(X * rng.uniform(1, 2), Y) + 0.15 * rough(rng, 60)
        shapes = (9 * (rng.uniform(0.4, 0.9) - outline)).clip(0, 1) * (0.6 + 0.2 * rough(rng, 20))
    return shapes * (1 + 0.25 * noise(rng, size / 2))


def draw_cells(rng: Rng) -> Pixels:
    """Fluorescence, stained tissue or cells, phase contrast, or electron microscopy."""
    size, style = log_uniform(rng, 1.2, 16), rng.random()
    cells, tissue = _structures(rng, size), rough(rng, 6 * size)
    if style < 0.4:
        dyes = pick(rng, (np.eye(3), np.eye(3), 1 - np.eye(3), np.ones((3, 3))))
        dyes = 255 * np.float32(rng.permutation(dyes)) * log_uniform(rng, 0.12, 1.2)
        other = pick(rng, (tissue.clip(0), _structures(rng, size))) * rng.uniform(-0.7, 1)
        picture = cells[..., None] * dyes[0] + other.clip(0)[..., None] * dyes[1]
        picture += pick(rng, (0, 0, 6, 20)) * (1 + 0.3 * noise(rng, 1)[..., None])
    elif style < 0.7:
        stain = near(rng, [(225, 140, 190), (170, 120, 80), (200, 200, 220), (230, 180, 200)], 12)
        glass = flat(near(rng, [(243, 240, 243), (225, 222, 220)], 4))
        picture = blend(glass, flat(stain), (tissue + rng.uniform(-2.5, 1.5)).clip(0, 1))
        nuclei = near(rng, [(90, 60, 150), (90, 60, 150), (120, 70, 40), (60, 130, 170)], 20)
        picture = blend(picture, flat(nuclei), cells.clip(0, 0.9))
    else:
        reliefs = cells - np.roll(cells, 2, (0, 1)), smooth(cells, 2) - cells, -cells
        grey = rng.uniform(40, 160) * pick(rng, reliefs) + log_uniform(rng, 1, 25) * rough(rng, 9)
        if chance(rng, 0.25):  # The bare lane of a scratch assay, or a channel.
            grey *= (9 * (abs(X + 0.06 * rough(rng, 30)) - rng.uniform(0.1, 0.5))).clip(0, 1)
        picture = flat(near(rng, [any_grey(rng, 70, 220)], pick(rng, (0, 0, 9)))) + grey[..., None]
    pixels = to_uint8(photographed(rng, picture))
    if chance(rng, 0.07):
        table = pick(rng, (cv2.COLORMAP_JET, cv2.COLORMAP_HOT, cv2.COLORMAP_INFERNO))
        pixels = cv2.cvtColor(cv2.applyColorMap(pixels.max(-1), table), cv2.COLOR_BGR2RGB)
    return pixels


def as_raw_scan(rng: Rng, blot: Pixels) -> Pixels:
    """A gel or membrane lying askew on a tray, a light box or a scanner's speckled glass."""
    width, height = between(rng, 200, 400), between(rng, 160, 320)
    repeats = between(rng, 1, min(blot.shape[1] / len(blot), 4))
    gel = resized(np.vstack([blot, blot[::-1]] * repeats)[: repeats * len(blot)], width, height)
    inset = rng.uniform(0.02, 0.24, 2) * (width, height)
    corners = np.float32([(0, 0), (width, 0), (width, height), (0, height)])
    moved = corners + np.sign(1 - corners) * inset + rng.normal(0, 4, (4, 2)) + rng.normal(0, 6, 2)
    warp = cv2.getPerspectiveTransform(corners, np.float32(moved))
    placed = cv2.warpPerspective(cv2.cvtColor(gel, cv2.COLOR_RGB2RGBA), warp, (width, height))
    tray = pick(rng, (any_grey(rng, 0, 60), any_grey(rng, 60, 235), any_colour(rng, 30, 220)))
    around = np.full(gel.shape, tray, np.float32)
    if chance(rng, 0.4):  # Noise, some of which the imager marks as saturated.
        speckles = clouds(rng, (height, width), (between(rng, 1, 2),) * 2)
        speckles += clouds(rng, (height, width), (90, 90)) * rng.random() - rng.uniform(0, 2)
        around = pick(rng, (around, np.full_like(around, between(rng, 200, 250))))
        around[speckles > 0] = pick(rng, ((255, 0, 0), any_colour(rng), any_grey(rng)))
    alpha = smooth(placed[..., 3] / np.float32(255), rng.uniform(0.5, 2))
    picture = blend(around, np.float32(placed[..., :3]), alpha)
    light = 1 + rng.uniform(0, 0.12) * clouds(rng, (height, width), (150, 150))
    cast = rng.normal(1, pick(rng, (0, 0, 0.12)), 3).astype(np.float32)
    grain = rng.uniform(0, 4) * clouds(rng, (height, width), (1, 1))
    return to_uint8(picture * light[..., None] * cast + grain[..., None])
