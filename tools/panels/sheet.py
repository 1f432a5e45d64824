"""A page that a figure is being composed on, and the lettering that journals put around panels."""

import dataclasses

import cv2
import numpy as np

from tools.panels.choices import BLACK, WHITE, Colour, any_colour, resized
from tools.panels.labels import Boxes
from tools.panels.stock import Page, Stock
from urn_jax.core.boxes import Box
from urn_jax.core.images import Pixels
from urn_jax.data.degradations import jpeg
from urn_jax.data.forge.tools import Rng, between, chance, pick


def spans(start: int, stop: int, count: int, gap: int) -> list[tuple[int, int]]:
    """`count` equal lengths with gaps between them."""
    pitch = (stop - start + gap) // count
    return [(start + i * pitch, start + (i + 1) * pitch - gap) for i in range(count)]


@dataclasses.dataclass
class Sheet:
    """`ink` is the colour of text and frames. `boxes` are the panels so far."""

    rng: Rng
    stock: Stock
    pixels: Pixels
    ink: Colour
    boxes: Boxes = dataclasses.field(default_factory=list)

    def fill(self, box: Box, colour: Colour) -> None:
        (box & Box.around(self.pixels)).of(self.pixels)[:] = colour

    def write(self, x: int, y: int, size: int, within: Box, colour: Colour | None = None) -> None:
        """A word whose top left corner is at (x, y), as far as it is `within` a box."""
        word = self.stock.words(self.rng)
        word = resized(word, word.shape[1] * size // len(word), size)
        shown = Box(x, y, x + word.shape[1], y + size) & within & Box.around(self.pixels)
        if shown.area:
            alpha = shown.within(Box(-x, -y, 0, 0)).of(word)[..., None] / np.float32(255)
            under = shown.of(self.pixels)
            under[:] = under + alpha * (np.float32(colour or self.ink) - under)

    def place(self, box: Box, pixels: Pixels, kind: str) -> None:
        box.of(self.pixels)[:] = pixels
        self.boxes.append((box, kind))

    def margins(self, block: Box) -> Box:
        """Writes labels above and beside a block, and returns the room that is left."""
        rng, size = self.rng, between(self.rng, 9, 20)
        side = between(rng, 12, min(70, block.width / 3)) * chance(rng, 0.7)
        top = between(rng, size, min(3 * size, block.height / 3)) * chance(rng, 0.7)
        left = side * chance(rng, 0.6)
        room = Box(block.x0 + left, block.y0 + top, block.x1 - side + left, block.y1)
        beside = block._replace(x1=room.x0 - 2) if left else block._replace(x0=room.x1 + 2)
        for y in range(room.y0, room.y1, between(rng, 1.2 * size, 4 * size)):
            self.write(beside.x0, y, size, beside)
        pitch = between(rng, 1.2 * size, 5 * size)
        for y in range(room.y0 - size - 1, block.y0 - 2, -size):
            for x in range(room.x0, room.x1, pitch):
                self.write(x, y, size, room._replace(y0=block.y0, x1=min(x + pitch - 3, room.x1)))
            if chance(rng, 0.3):
                self.fill(room._replace(y0=y, y1=y + between(rng, 1, 2)), self.ink)
        return room

    def annotate(self, box: Box) -> None:
        """Letters, scale bars, arrows and outlines, which do not divide a panel."""
        rng, inside = self.rng, box.of(self.pixels)
        colour = pick(rng, (WHITE if inside[::8, ::8].mean() < 150 else BLACK, any_colour(rng)))
        a, b = (rng.random((2, 2)) * (box.width, box.height)).astype(int)
        if chance(rng, 0.6):
            y = pick(rng, (box.y0 + 1, box.y1 - 18))
            size = between(rng, 9, 24)
            if chance(rng, 0.15):
                tag = Box(box.x0, y - 1, box.x0 + between(rng, size, box.width / 2), y + size)
                self.fill(tag & box, BLACK if sum(colour) > 380 else WHITE)
            self.write(box.x0 + 2, y, size, box, colour)
        if chance(rng, 0.4):
            inside[-between(rng, 5, 8) : -4, -between(rng, 8, box.width / 3) : -4] = colour
        if chance(rng, 0.25):
            tip = a + rng.integers(-18, 18, 2)
            cv2.arrowedLine(inside, a.tolist(), tip.tolist(), colour, 2, cv2.LINE_AA, 0, 0.4)
        if chance(rng, 0.15):
            cv2.rectangle(inside, a.tolist(), ((a + 2 * b) // 3).tolist(), colour)
        if chance(rng, 0.2):
            self.write(box.x0 + int(b[0]), box.y1 - 26, between(rng, 14, 24), box, colour)

    def label_lanes(self, box: Box) -> None:
        """A row of words on a gel itself."""
        rng, size = self.rng, between(self.rng, 8, 22)
        colour = WHITE if box.of(self.pixels)[::8, ::8].mean() < 120 else BLACK
        y, pitch = pick(rng, (box.y0 + 2, between(rng, box.y0, box.y1))), between(rng, 20, 90)
        for x in range(box.x0 + 3, box.x1, pitch):
            self.write(x, y, size, box._replace(x1=min(x + pitch - 4, box.x1)), colour)
        if chance(rng, 0.4):
            self.annotate(box)

    def page(self, scale: float, alpha: np.ndarray | None = None) -> Page:
        """The finished page, rescaled and often blurred or compressed."""
        side = round(len(self.pixels) * scale)
        pixels = cv2.resize(self.pixels, (side, side), interpolation=cv2.INTER_AREA)
        if chance(self.rng, 0.25):
            pixels = cv2.GaussianBlur(pixels, (3, 3), self.rng.uniform(0.4, 0.8))
        if chance(self.rng, 0.6):
            pixels = jpeg(pixels, between(self.rng, 50, 98))
        pixels = cv2.cvtColor(pixels, cv2.COLOR_RGB2RGBA)
        pixels[..., 3] = 255 if alpha is None else alpha
        boxes = np.array([box for box, _ in self.boxes]).reshape(-1, 4) * side / len(self.pixels)
        return Page(pixels, boxes, [kind for _, kind in self.boxes])
