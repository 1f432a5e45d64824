"""Graphics made of filled rectangles and discs, which are the easiest to mistake for panels."""

import cv2
import numpy as np

from tools.panels import diagrams
from tools.panels.choices import BLACK, WHITE, Colour, any_colour, any_grey
from tools.panels.sheet import Sheet, spans
from urn_jax.core.boxes import Box
from urn_jax.data.forge.tools import Rng, between, chance, log_uniform, pick, weighted


def _palette(rng: Rng) -> list[Colour]:
    greys = [BLACK, BLACK, WHITE, any_grey(rng, 20, 120), any_grey(rng, 120), any_grey(rng, 190)]
    colours = [any_colour(rng, low) for low in (0, 0, 0, 120, 190)]
    options = pick(rng, (greys, greys, colours, greys + colours))
    return [pick(rng, options) for _ in range(between(rng, 1, 5))]


def _block(sheet: Sheet, box: Box, colour: Colour, line: int, style: int) -> None:
    """A rectangle in an outline. `style` makes some hatched, dotted or shaded."""
    sheet.fill(box.grown(line, line), sheet.ink)
    sheet.fill(box, colour)
    inside = box.of(sheet.pixels)
    y, x = np.ogrid[: inside.shape[0], : inside.shape[1]]
    pitch, pattern = 3 + style % 5, style // 5
    if pattern < 3:
        marks = (x + y) % pitch < 1 + pattern, (x // 3 + y // 3) % 2 == 0, x % pitch + y % pitch < 2
        inside[marks[pattern]] = BLACK if sum(colour) > 300 else WHITE
    elif pattern == 3:
        shade = pick(sheet.rng, (x / max(box.width, 1), y / max(box.height, 1)))[..., None]
        inside[:] = inside + 0.7 * shade * (255 - inside)


def _bars(sheet: Sheet, room: Box) -> None:
    """With axes, error bars and single values."""
    rng, palette, line = sheet.rng, _palette(sheet.rng), between(sheet.rng, 0, 3)
    width, axis = log_uniform(rng, 10, 90), between(rng, 1, 3)
    gap, styles = int(width * pick(rng, (0, 0.2, 0.4, 0.8))), rng.integers(0, 110, len(palette))
    floor, count, dotted = room.y1 - 14, max(int(room.width / (width + gap)), 1), chance(rng, 0.3)
    if chance(rng, 0.3):
        for y in range(floor, room.y0, -between(rng, 12, 50)):
            sheet.fill(Box(room.x0, y, room.x1, y + 1), pick(rng, (sheet.ink, palette[0])))
    if chance(rng, 0.3):
        cv2.rectangle(sheet.pixels, room[:2], (room.x1, floor), sheet.ink)
    for number, (x0, x1) in enumerate(spans(room.x0 + 8, room.x1 - 2, count, gap)):
        top, middle = between(rng, room.y0 + room.height / 8, floor - 3), (x0 + x1) // 2
        series, error = number % len(palette), between(rng, 2, room.height / 8)
        _block(sheet, Box(x0, top, x1, floor), palette[series], line, int(styles[series]))
        sheet.fill(Box(middle, top - error, middle + axis, top + error * (line % 2)), sheet.ink)
        cap = Box(middle, top - error, middle + axis, top - error + axis)
        sheet.fill(cap.grown(int(width / 4), 0), sheet.ink)
        for x, y in rng.normal((middle, top), (width / 6, error), (4 * dotted, 2)).astype(int):
            cv2.circle(sheet.pixels, (int(x), int(y)), 2, sheet.ink, -1, cv2.LINE_AA)
        sheet.write(x0, floor + 4, 10, Box(x0, floor, x1, room.y1))
    if chance(rng, 0.9):
        sheet.fill(Box(room.x0, floor, room.x1, floor + axis), sheet.ink)
        sheet.fill(Box(room.x0, room.y0, room.x0 + axis, floor), sheet.ink)
        for y in range(floor, room.y0, -between(rng, 15, 50)):
            sheet.fill(Box(room.x0 - 4, y, room.x0, y + axis), sheet.ink)


def _strips(sheet: Sheet, room: Box) -> None:
    """Protein domains, lying bars, legends and tables: stacked strips, often with words in them."""
    rng, palette, line = sheet.rng, _palette(sheet.rng), pick(sheet.rng, (0, 1, 1, 2))
    palette = [any_grey(rng, 90) if sum(c) < 100 and chance(rng, 0.7) else c for c in palette]
    height, table, worded = between(rng, 8, 34), chance(rng, 0.3), pick(rng, (0, 0.4, 0.9))
    cuts = np.sort(rng.integers(room.x0, room.x1, between(rng, 1, 6))).tolist()
    style, gap = between(rng, 0, 150), line if table else between(rng, 3, 22)
    for y in range(room.y0, room.y1 - height, height + gap):
        ends = [*cuts, room.x1] if table else sorted([*cuts, between(rng, room.x0, room.x1)])[:-1]
        for number, (x0, x1) in enumerate(zip([room.x0, *ends], ends, strict=False)):
            box = Box(x0, y, x1, y + height)
            colour = pick(rng, palette) if table else palette[number % len(palette)]
            _block(sheet, box, colour, line, style)
            if chance(rng, 0.9 if table else worded):
                sheet.write(x0 + 3, y, height, box, BLACK if sum(colour) > 300 else WHITE)


def _discs(sheet: Sheet, room: Box) -> None:
    """Venn diagrams and cartoons."""
    rng, inside = sheet.rng, room.of(sheet.pixels)
    for _ in range(between(rng, 2, 7)):
        axes = min(room.width, room.height) * rng.uniform(0.15, 0.7) * rng.uniform(0.7, 1, 2)
        centre = rng.uniform(axes / 2, (room.width, room.height) - axes / 2)
        shape, over = (centre.tolist(), axes.tolist(), 0), inside.copy()
        cv2.ellipse(over, shape, pick(rng, _palette(rng)), -1, cv2.LINE_AA)
        if chance(rng, 0.5):
            cv2.ellipse(over, shape, sheet.ink, 1, cv2.LINE_AA)
        inside[:] = cv2.addWeighted(over, share := pick(rng, (0.6, 1)), inside, 1 - share, 0)
        sheet.write(int(room.x0 + centre[0]) - 8, int(room.y0 + centre[1]) - 8, 14, room)


def _dots(sheet: Sheet, room: Box) -> None:
    """Rows of flat discs, as in a plate's plan or a map of methylation."""
    rng, palette = sheet.rng, _palette(sheet.rng)
    pitch, share = between(rng, 9, min(60, room.width, room.height)), rng.uniform(0.35, 0.48)
    for y in range(room.y0 + pitch // 2, room.y1 - pitch // 2, pitch):
        for x in range(room.x0 + pitch // 2, room.x1 - pitch // 2, pitch):
            for colour, line in (pick(rng, palette), -1), (sheet.ink, 1):
                cv2.circle(sheet.pixels, (x, y), int(share * pitch), colour, line, cv2.LINE_AA)


def draw(sheet: Sheet, room: Box) -> None:
    odds = {_bars: 7, _strips: 6, _discs: 1, _dots: 1, diagrams.histograms: 5}
    odds |= {
        diagrams.heat_maps: 5,
        diagrams.cartoons: 3,
        diagrams.molecules: 2,
        diagrams.sequences: 1,
    }
    weighted(sheet.rng, odds)(sheet, room)
