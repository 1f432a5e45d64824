"""The paper's augmentations, and the two ways to bring an example to a batch's shape."""

import cv2
import numpy as np

from urn_jax.data import degradations
from urn_jax.data.samples import Example


def resize(example: Example, side: int) -> Example:
    """Resizes to a square by nearest neighbour, as in the paper."""
    image, mask = (
        cv2.resize(array.view(np.uint8), (side, side), interpolation=cv2.INTER_NEAREST_EXACT)
        for array in example
    )
    return Example(image, mask.view(bool))


def crop(example: Example, shape: tuple[int, int], rng: np.random.Generator) -> Example:
    """A random window of at most `shape`. Of a spliced image, it holds part of the mask."""
    marked = np.flatnonzero(example.mask)
    size = np.array(example.mask.shape)
    low, high = np.zeros(2, int), np.maximum(size - shape, 0)
    if len(marked):
        point = np.array(np.unravel_index(rng.choice(marked), example.mask.shape))
        # The margin keeps in view both sides of the junction whose mask is shown.
        margin = np.minimum(8, np.array(shape) // 4)
        low, high = (point + margin - shape).clip(0, high), (point - margin).clip(0, high)
    top, left = rng.integers(low, high + 1)
    window = np.s_[top : top + shape[0], left : left + shape[1]]
    return Example(example.image[window], example.mask[window])


def turn_and_flip(example: Example, turn: float, rng: np.random.Generator) -> Example:
    """Quarter turns with probability `turn`, and a horizontal flip with probability 0.5."""
    turns = int(rng.integers(4)) if rng.random() < turn else 0
    direction = rng.choice((1, -1))
    return Example(*(np.rot90(array, turns)[:, ::direction] for array in example))


def degrade(example: Example, chance: float, rng: np.random.Generator) -> Example:
    """JPEG at 20–100, blur up to 13 pixels, and noise of variance 10–80, each with `chance`."""
    image = np.ascontiguousarray(example.image)
    if rng.random() < chance:
        image = degradations.jpeg(image, int(rng.integers(20, 101)))
    if rng.random() < chance:
        image = degradations.blur(image, int(rng.choice(range(3, 14, 2))))
    if rng.random() < chance:
        image = degradations.noise(image, np.sqrt(rng.uniform(10, 80)), rng)
    return Example(image, example.mask)
