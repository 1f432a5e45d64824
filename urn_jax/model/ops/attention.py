"""Single-head attention over the positions of a map."""

import math

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from urn_jax.model.ops.dispatch import Operation

Tokens = Float[Array, "batch positions channels"]
ValidKeys = Bool[Array, "batch positions"] | None
"""None stands for all of them."""

# Against the paper's 4,096 keys, this many queries have 4 MB of scores for each image.
_QUERY_CHUNK = 256
# cuDNN's fused attention takes these widths, on cards from Ampere on. It repays the time that it
# takes to compile only from so many positions.
_FUSED_CHANNELS, _FUSED_CAPABILITY, _FUSED_POSITIONS = range(8, 129, 8), 8.0, 2048


@Operation
def attend(queries: Tokens, keys: Tokens, values: Tokens, valid: ValidKeys) -> Tokens:
    """softmax(QKᵀ/√C) V, over the valid keys."""
    scores = jnp.einsum("bqc,bkc->bqk", queries, keys, preferred_element_type=jnp.float32)
    where = None if valid is None else valid[:, None]
    weights = jax.nn.softmax(scores / math.sqrt(queries.shape[-1]), where=where)
    return weights.astype(values.dtype) @ values


@attend.accelerator_form
def _attend_fused(queries: Tokens, keys: Tokens, values: Tokens, valid: ValidKeys) -> Tokens:
    """In one cuDNN kernel that never writes QKᵀ out, where that applies."""
    _, positions, channels = queries.shape
    card = jax.local_devices()[0]
    is_recent = card.device_kind.startswith("NVIDIA") and (
        float(card.compute_capability) >= _FUSED_CAPABILITY
    )
    suits = queries.dtype == jnp.bfloat16 and channels in _FUSED_CHANNELS and valid is None
    if not (is_recent and suits and positions >= _FUSED_POSITIONS):
        return attend.textbook(queries, keys, values, valid)
    heads = (x[:, :, None] for x in (queries, keys, values))
    return jax.nn.dot_product_attention(*heads, implementation="cudnn")[:, :, 0]


@attend.cpu_form
def _attend_in_chunks(queries: Tokens, keys: Tokens, values: Tokens, valid: ValidKeys) -> Tokens:
    """Each chunk of queries is recomputed for the gradient, so QKᵀ is never held whole."""
    batch, positions, channels = queries.shape
    queries = queries / math.sqrt(channels)
    # A column of ones lets the product with the values find the softmax's denominator too.
    values = jnp.pad(values, ((0, 0), (0, 0), (0, 1)), constant_values=1)
    bias = 0.0 if valid is None else jnp.where(valid, 0.0, -1e30)[:, None]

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
