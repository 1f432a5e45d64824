"""What the network is shown and what it answers: the terms that finding and training share."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from urn_jax.core.images import Pixels

KINDS = ("blot", "micrograph", "photograph", "flow")
"""What a panel can be. The network's last class is the rest: page, text and graphics."""

CORE_STRIDE, KIND_STRIDE = 2, 4
"""How many pixels across one cell of each map stands for."""

BORDER = 16
"""Canvas left empty around an image, so that the network sees where the image ends."""

CANVASES = ((256, 256), (640, 640), (768, 1024), (1024, 1024))
"""Heights and widths, from the smallest. There are few, since each is compiled."""

# At this many pixels, the thinnest strips in a full-page figure are still about 8 high.
_WORKING_AREA = 720_000

# A core is its panel without a margin, so that the cores of panels that touch stay apart.
_MARGIN_SHARE, _LEAST_MARGIN, _MOST_MARGIN = 0.2, 2.0, 6.0


class Maps(NamedTuple):
    """Probabilities for each cell of a figure, at the network's two strides.

    Attributes:
        core: That the cell is in a panel's core.
        kinds: Along the last axis, that it is in a panel of each of `KINDS`, or in none.
    """

    core: np.ndarray
    kinds: np.ndarray


def working_scale(figure: Pixels) -> float:
    """By how much a figure is shrunk for the network."""
    height, width = figure.shape[:2]
    room = max(CANVASES[-1]) - 2 * BORDER
    return min(1, room / max(height, width), math.sqrt(_WORKING_AREA / (height * width)))


def thumbnail_scale(figure: Pixels) -> float:
    """By how much it is shrunk to fit the smallest canvas."""
    return min(1, (min(CANVASES[0]) - 2 * BORDER) / max(figure.shape[0], figure.shape[1]))


def on_canvas(small: Pixels) -> np.ndarray:
    """A shrunk figure on the smallest canvas that has room for it and its border."""
    height, width = small.shape[:2]
    shape = next(c for c in CANVASES if min(c[0] - height, c[1] - width) >= 2 * BORDER)
    canvas = np.zeros((*shape, 4), np.uint8)
    canvas[BORDER:, BORDER:][:height, :width] = cv2.cvtColor(small, cv2.COLOR_RGB2RGBA)
    return canvas


def margin_of_panel(shorter_side: float) -> float:
    """How far a panel reaches beyond its core, on the canvas."""
    return float(np.clip(_MARGIN_SHARE * shorter_side, _LEAST_MARGIN, _MOST_MARGIN))


def margin_of_core(shorter_side: float) -> float:
    """The same margin, from the size of the core."""
    return margin_of_panel(shorter_side / (1 - 2 * _MARGIN_SHARE))
