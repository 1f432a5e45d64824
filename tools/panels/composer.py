"""Composes figures as journals print them, whose panels are therefore known exactly."""

from collections.abc import Iterator

import cv2
import numpy as np

from tools.panels import lookalikes
from tools.panels import stock as stocks
from tools.panels.choices import BLACK, WHITE, any_colour, any_grey, resized, window
from tools.panels.sheet import Sheet, spans
from tools.panels.stock import Page, Stock
from urn_jax.core.boxes import Box
from urn_jax.data.forge.tools import Rng, between, chance, log_uniform, pick, weighted

SIDE = 544
_SUB_FIGURES = {
    "blot": 26,
    "micrograph": 17,
    "photograph": 13,
    "flow": 10,
    "graphic": 14,
    "lookalike": 20,
}
# A flow plot's axes are logarithmic, over four decades.
_TICKS = (np.log10(np.outer(10.0 ** np.arange(4), (1, 2, 4, 7))).ravel() / 4).tolist()


def _blocks(rng: Rng, box: Box, largest: float) -> Iterator[Box]:
    """Cuts a page across, again and again, into the areas of its sub-figures."""
    if max(box.width, box.height) < largest * rng.uniform(0.7, 1.5):
        yield box
        return
    axis = int(box.width * rng.uniform(0.6, 1.4) > box.height)
    length = (box.height, box.width)[axis]
    cut = between(rng, 0.3 * length, 0.7 * length)
    for half in box.span(axis, 0, cut), box.span(axis, cut, length):
        yield from _blocks(rng, half, largest)


def _blots(sheet: Sheet, room: Box) -> None:
    """Stacks of strips. A line or a gap always parts them, since a bare seam is a splice."""
    rng, family = sheet.rng, sheet.stock.family(sheet.rng, "blot")
    frame = pick(rng, (0, 0, 0, 0, 1, 1, 1, 2, 2, 3))
    gap = pick(rng, (frame, frame + 1, 2 * frame + 1, 2 * frame + 2)) or 1
    gap = gap if chance(rng, 0.35) else 2 * frame + between(rng, 2, 14)
    colour = pick(rng, (sheet.ink, sheet.ink, any_grey(rng, 0, 130)))
    tone = int(rng.integers(1 << 30)) if chance(rng, 0.45) else None
    columns = between(rng, 1, min(room.width / 45, pick(rng, (1, 1, 2, 4))))
    across = spans(room.x0, room.x1, columns, pick(rng, (gap, gap + between(rng, 0, 16))))
    usual, y = log_uniform(rng, 9, pick(rng, (36, 50, 260))), room.y0
    while (height := min(int(usual * log_uniform(rng, 0.75, 1.6)), room.y1 - y)) >= 6:
        for x0, x1 in across:
            box = Box(x0, y, x1, y + height)
            if frame:
                sheet.fill(box.grown(frame, frame), colour)
            sheet.place(box, stocks.blot(rng, family, box.width, height, tone), "blot")
            if height > 50 and chance(rng, 0.3):
                sheet.label_lanes(box)
        y += height + gap
    if chance(rng, 0.06):
        x, dash = between(rng, room.x0, room.x1 - 1), between(rng, 2, 5)
        for top in range(room.y0, y - gap, 2 * dash):
            sheet.fill(Box(x, top, x + 1, top + dash), sheet.ink)
    if not frame and chance(rng, 0.15):
        outline = room._replace(y0=room.y0 - between(rng, 0, 40) * chance(rng, 0.5), y1=y - gap)
        outline = outline.grown(*[pick(rng, (1, 1, 3, 5))] * 2)
        cv2.rectangle(sheet.pixels, outline[:2], (outline.x1 - 1, outline.y1 - 1), sheet.ink)


def _pictures(sheet: Sheet, room: Box, kind: str) -> None:
    """A grid of micrographs or photographs, which may touch."""
    rng, family = sheet.rng, sheet.stock.family(sheet.rng, kind)
    side, frame = log_uniform(rng, 36, 340), pick(rng, (0, 0, 0, 0, 0, 0, 1, 2, 3))
    gap = frame + pick(rng, (0, 1, 1, 2, 2, 3, 4, 6, 9, 14))
    aspect = pick(rng, (1,) * 7 + (log_uniform(rng, 0.55, 2),) * 2 + (log_uniform(rng, 0.3, 3),))
    rows = max(round(room.height / side * aspect), 1)
    columns = max(round(room.width / side / aspect), 1)
    tone, marked, inset = rng.integers(1 << 30), chance(rng, 0.5), chance(rng, 0.12)
    if gap and chance(rng, 0.12):
        sheet.fill(room, pick(rng, (BLACK, any_grey(rng, 90))))
    for y0, y1 in spans(room.y0, room.y1, rows, gap):
        for x0, x1 in spans(room.x0, room.x1, columns, gap):
            box = Box(x0, y0, x1, y1)
            pixels = stocks.picture(rng, family, kind, box.width, box.height)
            if tone % 6 > (3 if kind == "photograph" else 1) and pixels[0, 0].min() < 255:
                pixels = stocks.recoloured(np.random.default_rng(tone + x0 * (tone % 2)), pixels)
            if inset:
                width, height = (int(n * rng.uniform(0.25, 0.47)) for n in pixels.shape[1::-1])
                corner = pixels[:: pick(rng, (1, -1)), :: pick(rng, (1, -1))]
                corner[: height + 1, : width + 1] = pick(rng, (WHITE, BLACK))
                corner[:height, :width] = stocks.picture(rng, family, kind, width, height)
            if frame:
                sheet.fill(box.grown(frame, frame), sheet.ink)
            sheet.place(box, pixels, kind)
            if marked:
                sheet.annotate(box)


def _flows(sheet: Sheet, room: Box) -> None:
    """A grid of flow plots, which may share their frames. A panel is what its axes enclose."""
    rng, side = sheet.rng, log_uniform(sheet.rng, 55, 280)
    line, closed, ticked = pick(rng, (1, 1, 2)), chance(rng, 0.85), chance(rng, 0.8)
    gap = between(rng, 5, side / 3) if chance(rng, 0.85) or not closed else line
    colour, size = pick(rng, (BLACK, any_grey(rng, 0, 190))), between(rng, 6, 12)
    rows, columns = (max(round(n / side), 1) for n in (room.height, room.width))
    family = sheet.stock.family(rng, "flow")
    for y0, y1 in spans(room.y0, room.y1 - 8, rows, gap):
        for x0, x1 in spans(room.x0 + 8, room.x1, columns, gap):
            box = Box(x0, y0, x1, y1)
            sheet.fill(Box(x0 - line, y0 - line * closed, x1 + line * closed, y1 + line), colour)
            for at in _TICKS if ticked else ():
                x, y = int(x0 + at * box.width), int(y1 - at * box.height)
                sheet.pixels[y1 : y1 + line + 2, x] = colour
                sheet.pixels[y - 1, x0 - line - 2 : x0] = colour
                if 4 * at % 1 == 0 and gap > size + 4:
                    sheet.write(x, y1 + 4, size, Box(x, y1, x + size, y1 + gap))
                    sheet.write(x0 - size - 4, y - size, size, Box(0, y0, x0 - 4, y1))
            sheet.place(box, stocks.picture(rng, family, "flow", box.width, box.height), "flow")
            for x, y in rng.choice((0.04, 0.72), (between(rng, 0, 4), 2)).tolist():
                x, y, big = int(x0 + x * box.width), int(y0 + 1.15 * y * box.height), size * 3 // 2
                sheet.write(x, y, big, box._replace(x1=min(x + 2 * big, x1)), BLACK)


def _graphic(sheet: Sheet, room: Box) -> None:
    rng, stock, zoom = sheet.rng, sheet.stock, log_uniform(sheet.rng, 0.45, 2)
    if stock.graphics and chance(rng, 0.7):
        source = pick(rng, stock.graphics)
        parts = (window(rng, source, zoom * room.width, zoom * room.height) for _ in range(3))
        part = min(parts, key=lambda part: part[::8, ::8].mean())
    else:
        part = stock.charts(rng)
    part, under = resized(part, room.width, room.height), room.of(sheet.pixels)
    under[:] = np.minimum(part, under) if sheet.ink == BLACK else 255 - part


def _sub_figure(sheet: Sheet, block: Box, bare: bool) -> None:
    kind = weighted(sheet.rng, _SUB_FIGURES)
    room = block if bare or kind == "graphic" else sheet.margins(block)
    if kind == "graphic" or min(room.width, room.height) < 36:
        _graphic(sheet, room)
    elif kind == "lookalike":
        lookalikes.draw(sheet, room)
    elif kind == "blot":
        _blots(sheet, room)
    elif kind == "flow":
        _flows(sheet, room)
    else:
        _pictures(sheet, room, kind)


def _lone_panel(sheet: Sheet, block: Box) -> Box:
    """Fills some of a block with one panel, and returns its box."""
    rng = sheet.rng
    kind = weighted(rng, {"blot": 7, "micrograph": 2, "photograph": 2, "flow": 1})
    family = sheet.stock.family(rng, kind)
    if kind == "blot":
        source = (
            sheet.stock.scans(rng) if block.height > 120 and chance(rng, 0.3) else pick(rng, family)
        )
        if chance(rng, 0.25):
            source = window(rng, source, len(source) * rng.uniform(1, 4), len(source))
        height = block.width * len(source) / source.shape[1] * log_uniform(rng, 0.8, 1.5)
        block = block.span(0, 0, int(np.clip(height, 14, block.height)))
        tone = int(rng.integers(1 << 30)) if chance(rng, 0.4) else None
        pixels = stocks.blot(rng, [source], block.width, block.height, tone)
    else:
        pixels = stocks.picture(rng, family, kind, block.width, block.height)
        pixels = stocks.recoloured(rng, pixels) if kind != "flow" and chance(rng, 0.5) else pixels
    sheet.place(block, pixels, kind)
    if chance(rng, 0.2) and block.height > 40:
        (sheet.label_lanes if kind == "blot" else sheet.annotate)(block)
    return block


def compose_figure(rng: Rng, stock: Stock) -> Page:
    """Sub-figures of every kind on a white, tinted or black page, rescaled and compressed."""
    paper = pick(rng, (WHITE,) * 20 + (any_grey(rng, 225), any_colour(rng, 225), BLACK))
    pixels = np.full((SIDE, SIDE, 3), paper, np.uint8)
    sheet = Sheet(rng, stock, pixels, WHITE if paper == BLACK else BLACK)
    for block in _blocks(rng, Box.around(pixels), log_uniform(rng, 220, 560)):
        if chance(rng, 0.12):
            cv2.rectangle(pixels, block[:2], (block.x1 - 1, block.y1 - 1), sheet.ink, 1)
        _sub_figure(sheet, block.grown(-between(rng, 5, 14), -between(rng, 5, 14)), bare=False)
    return sheet.page(pick(rng, (1, rng.uniform(0.85, 1), rng.uniform(0.7, 1.2))))


def compose_files(rng: Rng, stock: Stock) -> Page:
    """Several small image files on one canvas: bare panels, and sub-figures without labels."""
    sheet = Sheet(rng, stock, np.full((SIDE, SIDE, 3), 255, np.uint8), BLACK)
    alpha = np.zeros((SIDE, SIDE), np.uint8)
    for block in _blocks(rng, Box.around(alpha), log_uniform(rng, 220, 800)):
        room = block.grown(-10, -10)
        if chance(rng, 0.35):
            if chance(rng, 0.6):
                _sub_figure(sheet, room, bare=True)
            else:  # A document often stores each shape of a diagram as a picture of its own.
                room = room.span(0, 0, between(rng, 36, room.height))
                lookalikes.draw(sheet, room)
            room.of(alpha)[:] = 255
            continue
        while min(room.width, room.height) >= 20:
            used = _lone_panel(sheet, room)
            used.of(alpha)[:] = 255
            room = room._replace(y0=used.y1 + 20)
    return sheet.page(1, alpha)
