"""More graphics that resemble panels: histograms, heat maps, cartoons, molecules and sequences."""

import itertools

import cv2
import matplotlib
import numpy as np

from tools.panels.charts import COLOUR_MAPS
from tools.panels.choices import BLACK, WHITE, any_colour, any_grey, resized
from tools.panels.sheet import Sheet, spans
from urn_jax.core.boxes import Box
from urn_jax.data.forge.tools import Rng, between, blend, chance, log_uniform, pick


def _peaks(rng: Rng, width: int) -> np.ndarray:
    """A jagged curve from 0 to 1."""
    x, count = np.linspace(0, 1, width)[:, None], pick(rng, (1, 1, 2, 3, 25))
    widths = np.exp(rng.uniform(-4, -2.2, count)) / (1 + count // 6)
    curve = np.exp(-(((x - rng.uniform(0.1, 0.9, count)) / widths) ** 2)) @ rng.random(count) ** 2
    curve = (curve + rng.uniform(0, 0.02)) * rng.normal(1, rng.uniform(0, 0.15), width).clip(0)
    return rng.uniform(0.3, 0.95) * curve / (curve.max() + 1e-6)


def histograms(sheet: Sheet, room: Box) -> None:
    """Flow histograms, genome tracks and recordings, on the page or on a dark ground."""
    rng, side = sheet.rng, log_uniform(sheet.rng, 45, 220)
    ground = pick(rng, (None, None, None, None, any_grey(rng, 0, 40), any_grey(rng, 190)))
    dark = sum(ground or sheet.pixels[0, 0].tolist()) < 200
    inks = [any_colour(rng, 110 * dark), any_grey(rng, 110, 220), WHITE if dark else BLACK]
    series = [(pick(rng, inks), chance(rng, 0.7)) for _ in range(pick(rng, (1, 1, 2, 3)))]
    tracks, framed, gap = chance(rng, 0.3), chance(rng, 0.6), between(rng, 2, 16)
    rows = max(round(room.height / side * (3 if tracks else 1)), 1)
    for y0, y1 in spans(room.y0, room.y1, rows, min(gap, int(side / 8))):
        for x0, x1 in spans(room.x0, room.x1, 1 if tracks else round(room.width / side) or 1, gap):
            box = Box(x0, y0, x1, y1)
            sheet.fill(box._replace(y0=y1, y1=y1 + 1), sheet.ink)
            if ground:
                sheet.fill(box, ground)
            for colour, filled in series:
                heights = box.height * np.r_[1, 1 - _peaks(rng, box.width - 2), 1]
                line = [np.column_stack([np.arange(box.width), heights]).astype(np.int32)]
                if filled:
                    cv2.fillPoly(box.of(sheet.pixels), line, colour)
                cv2.polylines(box.of(sheet.pixels), line, False, colour, 1, cv2.LINE_AA)
            if framed:
                cv2.rectangle(sheet.pixels, box[:2], box[2:], sheet.ink)
                sheet.pixels[y1 : y1 + 3, x0 : x1 : box.width // 8 + 1] = sheet.ink
            if chance(rng, 0.5):
                sheet.write(between(rng, x0, x1 - 20), y0 + 3, 11, box, inks[2])


def heat_maps(sheet: Sheet, room: Box) -> None:
    """Of cells, or of sorted rows as for sequencing reads, beside a colour bar."""
    rng = sheet.rng
    ramp = matplotlib.colormaps[pick(rng, COLOUR_MAPS)](np.arange(256), bytes=True)[:, :3]
    if chance(rng, 0.3):
        ends = pick(rng, ((0, 255, 0), (0, 80, 255))), pick(rng, ((255, 0, 0), (255, 255, 0)))
        level = np.linspace(-1, 1, 256)[:, None]
        ramp = np.uint8((-level).clip(0) * ends[0] + level.clip(0) * ends[1])
    rows, columns = int(log_uniform(rng, 2, room.height)), int(log_uniform(rng, 2, 40))
    reads, lined = chance(rng, 0.25), pick(rng, (None, None, WHITE, BLACK, any_grey(rng)))
    parts = between(rng, 1, min(room.width / 40, 6 if reads else 2))
    for x0, x1 in spans(room.x0, room.x1 - 14, parts, between(rng, 2, 8)):
        box = Box(x0, room.y0, x1, room.y1)
        if reads:
            y, x = np.ogrid[1 : 0 : box.height * 1j, -1 : 1 : box.width * 1j]
            values = np.exp(-((x / (0.05 + rng.uniform(0.1, 0.6) * y)) ** 2)) * y**0.7 + 0.05
            values = values * rng.gamma(4, 0.25, values.shape)
        else:
            groups = resized(rng.normal(0, 0.2, rng.integers(1, 6, 2)), columns, rows)
            values = 0.5 + groups + rng.normal(0, rng.uniform(0.04, 0.25), (rows, columns))
        cells = ramp[np.uint8(255 * values.clip(0, 1))]
        inside = box.of(sheet.pixels)
        inside[:] = cv2.resize(cells, (box.width, box.height), interpolation=cv2.INTER_NEAREST)
        if lined and not reads and min(box.height / rows, box.width / columns) > 5:
            inside[np.arange(rows) * box.height // rows] = lined
            inside[:, np.arange(columns) * box.width // columns] = lined
    bar = Box(room.x1 - 10, room.y0, room.x1, room.y0 + between(rng, 25, room.height))
    bar.of(sheet.pixels)[:] = resized(ramp[:, None], bar.width, bar.height)


def cartoons(sheet: Sheet, room: Box) -> None:
    """Shaded shapes, arrows and brackets, with the soft shadows that slide programs add."""
    rng, inside = sheet.rng, room.of(sheet.pixels)
    if chance(rng, 0.25):
        inside[:] = resized(np.uint8([[any_colour(rng, 190)], [WHITE]]), room.width, room.height)
    shadowed, size = chance(rng, 0.5), np.array([room.width, room.height])
    for _ in range(pick(rng, (1, 3, 6, 9))):
        sides = np.maximum(size * np.exp(rng.uniform(-2.2, -0.2, 2)), 14).astype(int)
        corner = rng.integers(0, size - sides + 1)
        box = Box(*corner.tolist(), *(corner + sides).tolist())
        shape, (w, h), style = np.zeros(sides[::-1], np.uint8), sides.tolist(), rng.random()
        if style < 0.35:
            cv2.ellipse(shape, ((w / 2, h / 2), (w - 5, h - 5), 0), 255, -1, cv2.LINE_AA)
        elif style < 0.6:
            shape[3:-3, 3:-3] = 255
            shape = 255 * np.uint8(cv2.blur(shape, (min(w, h) // 3,) * 2) > 140)
        elif style < 0.8:
            cv2.arrowedLine(shape, (4, h // 2), (w - 6, h // 2), 255, 1 + h // 9, cv2.LINE_AA)
        else:
            brace = [(3, 3), (5, h / 2), (w / 2 - 3, h / 2), (w / 2, h - 3), (w / 2 + 3, h / 2)]
            points = np.int32([*brace, (w - 5, h / 2), (w - 3, 3)])
            cv2.polylines(shape, [points], False, 255, between(rng, 1, 3), cv2.LINE_AA)
        alpha, under = shape / np.float32(255), np.float32(box.of(inside))
        under *= 1 - 0.5 * shadowed * cv2.GaussianBlur(np.roll(alpha, 2, 0), (0, 0), 2)[..., None]
        colour = pick(rng, (any_colour, any_grey))(rng)
        shades = np.uint8([[colour], [pick(rng, (colour, WHITE, any_grey(rng)))], [colour]])
        if not shadowed or chance(rng, 0.8):
            under = blend(under, resized(shades[: between(rng, 2, 3)], w, h), alpha)
        box.of(inside)[:] = under
        if chance(rng, 0.5):
            sheet.write(room.x0 + box.x0 + w // 4, room.y0 + box.y0 + h // 2 - 7, 14, room)


def molecules(sheet: Sheet, room: Box) -> None:
    """Chains of shaded balls, ribbons, or the nodes and edges of a network."""
    rng, inside, size = sheet.rng, room.of(sheet.pixels), np.array([room.width, room.height])
    radius, style = between(rng, 2, 7), rng.random()
    for _ in range(between(rng, 1, 4)):
        colour, count = np.array(pick(rng, (any_colour, any_grey))(rng, 60, 230)), 70
        walk = rng.normal(0, 0.06, (count, 2)).cumsum(0) + rng.normal(0, 0.3, 2)
        coil = 2 * radius * np.sin(np.arange(count)[:, None] + (0, 1.5))
        points = (size * (0.5 + 0.42 * np.sin(2 * walk)) + coil).astype(int).tolist()
        for a, b in itertools.pairwise(points):
            lit = colour * rng.uniform(0.6, 1.1)
            if style < 0.4:
                for share in 1, 0.7, 0.35:
                    tone = (lit * (1.4 - 0.7 * share)).tolist()
                    cv2.circle(inside, a, round(2 * radius * share), tone, -1)
            elif style < 0.75:
                cv2.line(inside, a, b, (lit / 2).tolist(), radius + 2)
                cv2.line(inside, a, b, lit.tolist(), radius)
            elif chance(rng, 0.4):
                cv2.line(inside, a, pick(rng, points), (150, 150, 150), 1, cv2.LINE_AA)
                cv2.circle(inside, a, radius, colour.tolist(), -1, cv2.LINE_AA)


def sequences(sheet: Sheet, room: Box) -> None:
    """Aligned letters, some on black or coloured ground."""
    rng, pitch = sheet.rng, between(sheet.rng, 5, 11)
    grounds = pick(rng, ([BLACK, (170,) * 3], [any_colour(rng, 60) for _ in range(4)], [WHITE]))
    columns = [pick(rng, [*grounds, WHITE]) for _ in range(room.width // pitch)]
    block, height = between(rng, 3, 12), pitch + 3
    for row, y in enumerate(range(room.y0, room.y1 - height, height)):
        for column, usual in enumerate(columns if row % block < block - 1 else ()):
            x, ground = room.x0 + column * pitch, usual if chance(rng, 0.85) else WHITE
            sheet.pixels[y : y + height, x : x + pitch] = ground
            ink, letter = WHITE if sum(ground) < 250 else BLACK, pick(rng, "ACGTKLERS")
            cv2.putText(sheet.pixels, letter, (x, y + pitch), 0, pitch / 24, ink, 1, cv2.LINE_AA)
