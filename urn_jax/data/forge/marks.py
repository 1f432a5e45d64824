"""Hard negatives from the figure's layout: the page around a panel, and what is drawn on it."""

from typing import NamedTuple

import cv2
import numpy as np

from urn_jax.data.forge.tools import (
    DARK,
    Rng,
    Shape,
    Tones,
    anywhere,
    background,
    between,
    blank,
    blend,
    chance,
    padded,
    pick,
)

_WORDS = ("kDa", "55", "100", "*", "**", "WT", "IB: HA", "1  2  3", "M", "250-", "IgG", "+  -  +")
# How often a crop takes in a sliver of the page or a frame, and how often a wide margin.
_TIGHT_CROP, _LOOSE_CROP = 0.16, 0.06
# Each side of the surround takes at most this share of the window.
_MOST_SURROUND = 0.25


class Surround(NamedTuple):
    """Pixels of frame, and of page beyond it, as ((top, bottom), (left, right))."""

    frame: np.ndarray
    page: np.ndarray

    @classmethod
    def draw(cls, rng: Rng, window: Shape) -> "Surround":
        kind = rng.random()
        sides = (rng.random((2, 2)) < pick(rng, (0.4, 1))) & (kind < _TIGHT_CROP + _LOOSE_CROP)
        widest = 40 if kind < _LOOSE_CROP else pick(rng, (0, 0, 1, 2, 5))
        most = (_MOST_SURROUND * np.array(window)).astype(int)[:, None]
        frame = np.minimum(pick(rng, (0, 1, 1, 2, 3)) * sides, most)
        page = rng.integers(widest // 3, widest + 1, (2, 2)) * sides
        return cls(frame, np.minimum(page, most - frame))

    @property
    def widths(self) -> np.ndarray:
        return self.frame + self.page

    def inside(self, window: Shape) -> Shape:
        rows, columns = (window - self.widths.sum(1)).tolist()
        return rows, columns

    def around(self, rng: Rng, picture: Tones) -> Tones:
        colours = pick(rng, (0, 0, 40, 120)), pick(rng, (255,) * 7 + (0,))
        for widths, colour in zip(self, colours, strict=True):
            picture = padded(picture, widths, colour)
        return picture


def _inked(rng: Rng, picture: Tones, marks: np.ndarray) -> Tones:
    colour = 255 if background(picture) < DARK else pick(rng, (0, 0, 30, 80))
    return blend(picture, colour, marks / np.float32(255))


def text(rng: Rng, picture: Tones) -> Tones:
    marks, size = blank(picture), rng.uniform(0.3, 0.8)
    for _ in range(between(rng, 1, 3)):
        word, font = pick(rng, _WORDS), pick(rng, (0, 2, 3))
        cv2.putText(marks, word, anywhere(rng, picture)[::-1], font, size, 255, 1, cv2.LINE_AA)
    return _inked(rng, picture, marks)


def arrow(rng: Rng, picture: Tones) -> Tones:
    marks, tip = blank(picture), anywhere(rng, picture)[::-1]
    angle = pick(rng, (0, np.pi, np.pi / 2, rng.uniform(0, 7)))
    length = rng.uniform(8, 40)
    tail = (int(tip[0] + length * np.cos(angle)), int(tip[1] + length * np.sin(angle)))
    cv2.arrowedLine(marks, tail, tip, 255, between(rng, 1, 3), cv2.LINE_AA, 0, 0.35)
    return _inked(rng, picture, marks)


def box(rng: Rng, picture: Tones) -> Tones:
    """An outline that points something out, solid or dashed."""
    corners = (anywhere(rng, picture)[::-1] for _ in range(2))
    marks = cv2.rectangle(blank(picture), *corners, 255, between(rng, 1, 2))
    if chance(rng, 0.3):
        marks *= np.add.outer(*map(np.arange, marks.shape)) // between(rng, 2, 5) % 3 > 0
    return _inked(rng, picture, marks)


def ladder(rng: Rng, picture: Tones) -> Tones:
    """Ticks at one side, for molecular weights."""
    marks, length, thickness = blank(picture), between(rng, 4, 16), between(rng, 1, 3)
    for row in rng.integers(len(marks), size=between(rng, 1, 6)):
        marks[row : row + thickness, :length] = 255
    return _inked(rng, picture, marks[:, :: pick(rng, (1, -1))])


CHANCES = {text: 0.07, arrow: 0.05, box: 0.02, ladder: 0.05}
