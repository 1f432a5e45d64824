"""Dropout masks that depend on a position's coordinates, never on the size of the canvas."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, PRNGKeyArray

from urn_jax.model.layers import Dropout, no_dropout
from urn_jax.model.padding import Map


def _bits_needed(rate: float) -> int:
    return next((bits for bits in (1, 2, 4, 8) if (rate * 2**bits).is_integer()), 16)


def keep_mask(
    key: PRNGKeyArray, rate: float, shape: tuple[int, ...], opposite: Array | int = 0
) -> Bool[Array, "batch height width channels"]:
    """True with probability 1 − `rate`, from as few random bits as that takes: one at 0.5.

    Each row has its own key, and a longer row only appends to its stream. If `opposite` is 1,
    every bit is inverted.
    """
    batch, height, width, channels = shape
    bits = _bits_needed(rate)
    words = -(-channels * bits // 32)

    def row(y: Array) -> Array:
        return jax.random.bits(jax.random.fold_in(key, y), (batch, width, words), jnp.uint32)

    random = jax.vmap(row, out_axes=1)(jnp.arange(height))
    random ^= jnp.uint32(0xFFFFFFFF) * jnp.asarray(opposite, jnp.uint32)
    fields = (random[..., None] >> jnp.arange(0, 32, bits, dtype=jnp.uint32)) & (2**bits - 1)
    return fields.reshape(batch, height, width, -1)[..., :channels] >= round(rate * 2**bits)


def bernoulli(
    key: PRNGKeyArray, rate: float, *, shared: bool, opposite: Array | int = 0
) -> Dropout:
    """Inverted dropout. If `shared`, all images get one mask, whatever their place in the batch."""

    def drop(x: Map, site: int) -> Map:
        shape = (1 if shared else x.shape[0], *x.shape[1:])
        keep = keep_mask(jax.random.fold_in(key, site), rate, shape, opposite)
        return jnp.where(keep, x / (1 - rate), 0)

    return drop if rate else no_dropout
