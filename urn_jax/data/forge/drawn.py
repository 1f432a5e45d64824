"""Blots drawn from nothing: lanes of bands on an uneven, grainy membrane."""

import numpy as np

from urn_jax.core.planes import smooth
from urn_jax.data.forge.tools import Rng, Shape, Tones, between, clouds, log_uniform


def draw_blot(rng: Rng, shape: Shape) -> Tones:
    """A grey blot with dark bands."""
    height, width = shape
    pitch = log_uniform(rng, 14, 80)
    y = np.arange(height, dtype=np.float32)[:, None]
    along = np.arange(width) / pitch + rng.random()
    lane, across = along.astype(int), 2 * (along % 1) - 1

    def per_lane(spread: float) -> np.ndarray:
        return rng.normal(0, spread, lane[-1] + 1)[lane]

    # Bands fade to nothing between lanes, so a lane's own values leave no step there.
    reach = rng.uniform(0.6, 0.9)
    profile = np.exp(-((np.abs(across) / reach) ** rng.uniform(3, 8))) * (1 - across**8)
    loading = np.exp(per_lane(rng.uniform(0.1, 0.7))) * profile
    x = np.linspace(-1, 1, width)
    bend = pitch * (rng.normal(0, 0.1) * x + rng.normal(0, 0.1) * x**2)
    bend += pitch * (rng.normal(0, 0.05) * across**2 + per_lane(0.02) * across + per_lane(0.025))

    density = np.zeros(shape, np.float32)
    for _ in range(between(rng, 1, min(2 + height / pitch, 8))):
        centre = rng.uniform(0.15, 0.85) * height + bend
        thickness = max(0.8, pitch * log_uniform(rng, 0.025, 0.14))
        thickness *= 1 + 0.15 * np.tanh(per_lane(1)) + rng.uniform(-0.2, 0.4) * across**2
        strength = log_uniform(rng, 0.15, 8) * loading * np.exp(per_lane(rng.uniform(0, 1)))
        distance = (y - centre.astype(np.float32)) / thickness.astype(np.float32)
        density += strength.astype(np.float32) * np.exp(-0.5 * np.minimum(distance**2, 60))
    smear = np.maximum(0.6 + 0.5 * clouds(rng, shape, (int(pitch), int(pitch))), 0)
    density += log_uniform(rng, 0.005, 0.35) * loading.astype(np.float32) * smear
    density *= 1 + rng.uniform(0, 0.15) * clouds(rng, shape, (4, 6))
    for _ in range(rng.poisson(height * width / 8000)):
        density[between(rng, 0, height - 1), between(rng, 0, width - 1)] += rng.exponential(1.5)

    paper = rng.uniform(130, 262) + log_uniform(rng, 0.5, 9) * clouds(rng, shape, (40, 60))
    ink = rng.uniform(0, 45)
    blot = ink + (paper - ink) * np.exp(-smooth(density, rng.uniform(0.5, 1.4)))
    grain = smooth(rng.standard_normal(shape, np.float32), rng.uniform(0.3, 1.3))
    return np.rint(blot + log_uniform(rng, 0.4, 9) * grain).clip(0, 255).astype(np.float32)
