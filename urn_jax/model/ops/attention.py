"""Single-head attention over the positions of a map."""

import math

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from urn_jax.model.ops.dispatch import Operation

Tokens = Float[Array, "batch positions channels"]
ValidKeys = Bool[Array, "batch positions"]

# Against the paper's 4,096 keys, this many queries have 4 MB of scores for each image.
_QUERY_CHUNK = 256


@Operation
def attend(queries: Tokens, keys: Tokens, values: Tokens, valid: ValidKeys) -> Tokens:
    """softmax(QKᵀ/√C) V, over the valid keys."""
    scores = queries @ keys.mT / math.sqrt(queries.shape[-1])
    return jax.nn.softmax(scores, where=valid[:, None]) @ values


@attend.fast_form
def _attend_in_chunks(queries: Tokens, keys: Tokens, values: Tokens, valid: ValidKeys) -> Tokens:
    """Each chunk of queries is recomputed for the gradient, so QKᵀ is never held whole."""
    batch, positions, channels = queries.shape
    queries = queries / math.sqrt(channels)
    # A column of ones lets the product with the values find the softmax's denominator too.
    values = jnp.pad(values, ((0, 0), (0, 0), (0, 1)), constant_values=1)
    bias = jnp.where(valid, 0.0, -1e30)[:, None]

    def chunk(some: Tokens) -> Tokens:
        scores = jnp.einsum("bqc,bkc->bqk", some, keys, preferred_element_type=jnp.float32) + bias
        weights = jnp.exp(scores - jax.lax.stop_gradient(scores.max(-1, keepdims=True)))
        mixed = weights.astype(values.dtype) @ values
        return mixed[..., :-1] / mixed[..., -1:]

    if positions <= _QUERY_CHUNK:
        return chunk(queries)
    queries = jnp.pad(queries, ((0, 0), (0, -positions % _QUERY_CHUNK), (0, 0)))
    chunks = queries.reshape(batch, -1, _QUERY_CHUNK, channels).swapaxes(0, 1)
    mixed = jax.lax.map(jax.checkpoint(chunk), chunks)
    return mixed.swapaxes(0, 1).reshape(batch, -1, channels)[:, :positions]
