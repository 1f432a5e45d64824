"""Surfaces, spots and light, from which pictures are drawn on a square of `SIDE` pixels."""

import cv2
import numpy as np

from tools.panels.choices import Colour
from urn_jax.core.planes import smooth
from urn_jax.data.forge.tools import Rng, clouds

SIDE = 192
SHAPE = SIDE, SIDE
Y, X = np.mgrid[-1 : 1 : SIDE * 1j, -1 : 1 : SIDE * 1j].astype(np.float32)


def flat(colour: Colour) -> np.ndarray:
    return np.full((*SHAPE, 3), colour, np.float32)


def noise(rng: Rng, size: float) -> np.ndarray:
    return clouds(rng, SHAPE, (max(int(size), 1),) * 2)


def rough(rng: Rng, size: float) -> np.ndarray:
    """Noise with finer detail on it, as natural surfaces have."""
    return noise(rng, size) + noise(rng, size / 3) / 2 + noise(rng, size / 9) / 4


def spots(rng: Rng, count: float, radius: float, long: float = 1) -> np.ndarray:
    """Ellipses anywhere, from 0 to 1. `long` stretches them into rods."""
    ink = np.zeros(SHAPE, np.uint8)
    for x, y, a, b, turn in rng.random((int(count), 5)).tolist():
        axes = 2 * radius * (0.4 + a) * long, 2 * radius * (0.4 + (a + b) / 2) / long
        cv2.ellipse(ink, ((x * SIDE, y * SIDE), axes, 180 * turn), 130 + 125 * b, -1)
    return smooth(ink.astype(np.float32) / 255, 0.7)


def fibres(rng: Rng, count: int, line: int, spread: float = 2) -> np.ndarray:
    """Wandering lines, from 0 to 1. They start within `spread` radians of one direction."""
    ink = np.zeros(SHAPE, np.uint8)
    turns = rng.normal(rng.uniform(0, 7), spread, (count, 1))
    turns = turns + rng.normal(0, rng.uniform(0.03, 0.3), (count, 24)).cumsum(1)
    steps = rng.uniform(2, 8) * np.dstack([np.cos(turns), np.sin(turns)])
    paths = rng.uniform(0, SIDE, (count, 1, 2)) + steps.cumsum(1) - steps.sum(1, keepdims=True) / 2
    cv2.polylines(ink, list(paths.astype(np.int32)), False, 255, line)
    return smooth(ink.astype(np.float32) / 255, 0.8)


def grid(rows: int, columns: int) -> tuple[np.ndarray, np.ndarray]:
    """y and x within the cells of a grid, each from -1 to 1."""
    return (Y + 1) * rows % 2 - 1, (X + 1) * columns % 2 - 1


def photographed(rng: Rng, picture: np.ndarray) -> np.ndarray:
    """Blurred, grainy and unevenly lit."""
    light = 1 + rng.uniform(0, 0.06) * noise(rng, 90) + rng.uniform(0, 0.025) * noise(rng, 1)
    return smooth(picture, rng.uniform(0.3, 0.9)) * light[..., None]
