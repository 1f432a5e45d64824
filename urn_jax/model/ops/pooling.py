"""Changes of resolution that have no parameters."""

import flax.linen as nn
import jax.numpy as jnp

from urn_jax.model.ops.dispatch import Operation
from urn_jax.model.padding import Map


def average_pool(x: Map, size: int) -> Map:
    """Means of `size`×`size` patches."""
    n, h, w, c = x.shape
    return x.reshape(n, h // size, size, w // size, size, c).mean((2, 4)) if size > 1 else x


def repeat(x: Map, size: int) -> Map:
    """Nearest-neighbour upsampling."""
    return x.repeat(size, 1).repeat(size, 2) if size > 1 else x


def depth_to_space(x: Map) -> Map:
    """Spreads each position's channels over 2×2 positions."""
    n, h, w, c = x.shape
    return x.reshape(n, h, w, 2, c // 2).swapaxes(2, 3).reshape(n, 2 * h, 2 * w, c // 4)


def space_to_depth(x: Map) -> Map:
    """The inverse of `depth_to_space`."""
    n, h, w, c = x.shape
    return x.reshape(n, h // 2, 2, w // 2, 2 * c).swapaxes(2, 3).reshape(n, h // 2, w // 2, 4 * c)


@Operation
def max_pool(x: Map) -> Map:
    """ResNet's 3×3, stride-2 max-pool of a non-negative map."""
    return nn.max_pool(x, (3, 3), (2, 2), ((1, 1), (1, 1)))


@max_pool.fast_form
def _max_pool_by_axis(x: Map) -> Map:
    """Element-wise maxima down the rows, then across the columns. The gradient needs no scatter."""
    n, h, w, c = x.shape
    even, odd = jnp.unstack(x.reshape(n, h // 2, 2, w, c), axis=2)
    before = jnp.pad(odd[:, :-1], ((0, 0), (1, 0), (0, 0), (0, 0)))
    x = jnp.maximum(jnp.maximum(even, odd), before)
    even, odd = jnp.unstack(x.reshape(n, h // 2, w // 2, 2, c), axis=3)
    before = jnp.pad(odd[:, :, :-1], ((0, 0), (0, 0), (1, 0), (0, 0)))
    return jnp.maximum(jnp.maximum(even, odd), before)
