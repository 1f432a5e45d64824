"""Uncertainty-Enhanced Manipulation Attention (Eq. 4–6)."""

import math

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from urn_jax.model.layers import BatchNorm, Gate, lecun_normal, normal
from urn_jax.model.ops.convolution import depthwise, pointwise
from urn_jax.model.ops.pooling import average_pool, repeat
from urn_jax.model.padding import Extent, Map

Tokens = Float[Array, "batch positions channels"]

_QUERY_CHUNK = 256


def attend(
    queries: Tokens, keys: Tokens, values: Tokens, valid: Bool[Array, "batch positions"]
) -> Tokens:
    """Eq. 5: softmax(QKᵀ/√C) V over the valid keys.

    Queries go in chunks that are recomputed for the gradient, so the whole matrix is never held.
    """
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


class UEMA(nn.Module):
    """Attention whose queries know the uncertainty. Its gated result is added to `x`.

    The other kinds are Table 5's. "self_attention" has plain queries, "cross_attention" has
    queries from the uncertainty alone, and both lack Eq. 6. "depthwise" is Eq. 6 alone.
    """

    pool: int
    train: bool
    kind: str = "uema"

    @nn.compact
    def __call__(self, x: Map, uncertainty: Map, extent: Extent) -> Map:
        plain = average_pool(x, self.pool)
        z = plain
        if self.kind != "depthwise":
            asking = (
                plain if self.kind == "self_attention" else self.enhance(plain, uncertainty, extent)
            )
            z = self.attention(asking, plain, extent)
        if self.kind in ("uema", "depthwise"):
            z = self.refine(z, extent)
        return x + repeat(extent.clear(Gate(name="gate")(z)), self.pool)

    @nn.nowrap
    def attention(self, asking: Map, plain: Map, extent: Extent) -> Map:
        """Eq. 5 with its projections."""
        batch, _, _, channels = plain.shape

        def project(name: str, y: Map) -> Tokens:
            matrix = self.param(name, lecun_normal, (channels, channels))
            return pointwise(y, matrix).reshape(batch, -1, channels)

        attended = attend(
            project("query", asking),
            project("key", plain),
            project("value", plain),
            extent.mask(plain).reshape(batch, -1),
        )
        return attended.reshape(plain.shape)

    @nn.nowrap
    def enhance(self, x: Map, uncertainty: Map, extent: Extent) -> Map:
        """Eq. 4: BN(x + Conv1(AveragePool(y_u)))."""
        pooled = average_pool(uncertainty, uncertainty.shape[1] // x.shape[1])
        lifted = pooled * self.param("lift", lecun_normal, (1, x.shape[-1]))[0]
        joined = lifted if self.kind == "cross_attention" else x + lifted
        return BatchNorm(self.train, name="enhance_bn")(joined.astype(x.dtype), extent)

    @nn.nowrap
    def refine(self, z: Map, extent: Extent) -> Map:
        """Eq. 6: z + DC(BN(ReLU(z))), where DC is three depth-wise 3×3 layers."""
        y = BatchNorm(self.train, name="refine_bn")(nn.relu(z), extent)
        kernels = self.param("depthwise", normal(3.0), (3, 3, 3, z.shape[-1]))
        # A loop in the program, because XLA would fuse three unrolled layers into 9³ taps.
        y, _ = jax.lax.scan(lambda y, k: (depthwise(extent.clear(y), k), None), y, kernels)
        return z + y
