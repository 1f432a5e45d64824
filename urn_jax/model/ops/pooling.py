"""Changes of resolution that have no parameters."""

import jax.numpy as jnp

from urn_jax.model.padding import Map


def average_pool(x: Map, size: int) -> Map:
    """Means of `size`×`size` patches."""
    n, h, w, c = x.shape
    return x.reshape(n, h // size, size, w // size, size, c).mean((2, 4)) if size > 1 else x


def repeat(x: Map, size: int) -> Map:
    """Nearest-neighbour upsampling."""
    return x.repeat(size, 1).repeat(size, 2) if size > 1 else x


def max_pool(x: Map) -> Map:
    """ResNet's 3×3, stride-2 max-pool of a non-negative map, one axis at a time."""
    n, h, w, c = x.shape
    even, odd = jnp.unstack(x.reshape(n, h // 2, 2, w, c), axis=2)
    before = jnp.pad(odd[:, :-1], ((0, 0), (1, 0), (0, 0), (0, 0)))
    x = jnp.maximum(jnp.maximum(even, odd), before)
    even, odd = jnp.unstack(x.reshape(n, h // 2, w // 2, 2, c), axis=3)
    before = jnp.pad(odd[:, :, :-1], ((0, 0), (0, 0), (1, 0), (0, 0)))
    return jnp.maximum(jnp.maximum(even, odd), before)
