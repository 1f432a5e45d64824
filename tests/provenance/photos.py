import cv2
import numpy as np


def photo(seed, shape=(160, 240)):
    """Coloured clouds with detail at every scale."""
    rng, total = np.random.default_rng(seed), np.zeros((*shape, 3))
    for size in (2, 4, 8, 16, 48):
        grid = shape[0] // size + 2, shape[1] // size + 2
        noise = rng.normal(size=(*grid, 1)) + 0.5 * rng.normal(size=(*grid, 3))
        total += 5 * size**0.5 * cv2.resize(noise, shape[::-1], interpolation=cv2.INTER_CUBIC)
    return (128 + total).clip(0, 255).astype(np.uint8)
