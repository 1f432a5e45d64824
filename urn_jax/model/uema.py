"""Uncertainty-Enhanced Manipulation Attention (Fig. 10, Eq. 4–6)."""

import flax.linen as nn
import jax

from urn_jax.model import ops
from urn_jax.model.layers import BatchNorm, Gate, lecun_normal, normal
from urn_jax.model.ops.attention import Tokens
from urn_jax.model.padding import Extent, Map


class UEMA(nn.Module):
    """Attention whose queries are enhanced by the uncertainty. Its result is added to `x`.

    Attributes:
        pool: It works on `x` pooled by this factor, and its result is upsampled again.
        train: Whether batch normalisation uses the batch's own statistics.
        kind: "uema", or a replacement from Table 5. "self_attention" has plain queries,
            "cross_attention" has queries from the uncertainty alone, and both lack Eq. 6.
            "depthwise" is Eq. 6 alone.
        gated: Whether the result passes a `Gate`, which the paper does not have.
    """

    pool: int
    train: bool
    kind: str = "uema"
    gated: bool = False

    @nn.compact
    def __call__(self, x: Map, uncertainty: Map, extent: Extent) -> Map:
        y_r = ops.average_pool(x, self.pool)
        guided = self.kind in ("uema", "cross_attention")
        y_e = self.enhance(y_r, uncertainty, extent) if guided else y_r
        y_z = y_r if self.kind == "depthwise" else self.attend(y_e, y_r, extent)
        y_a = self.refine(y_z, extent) if self.kind in ("uema", "depthwise") else y_z
        y_a = Gate(name="gate")(y_a) if self.gated else y_a
        return x + ops.repeat(extent.clear(y_a), self.pool)

    @nn.nowrap
    def enhance(self, y_r: Map, y_u: Map, extent: Extent) -> Map:
        """Eq. 4: y_e = BN(y_r + Conv1(AveragePool(y_u)))."""
        pooled = ops.average_pool(y_u, y_u.shape[1] // y_r.shape[1])
        lifted = pooled * self.param("lift", lecun_normal, (1, y_r.shape[-1]))[0]
        joined = lifted if self.kind == "cross_attention" else y_r + lifted
        return BatchNorm(self.train, name="enhance_bn")(joined.astype(y_r.dtype), extent)

    @nn.nowrap
    def attend(self, y_e: Map, y_r: Map, extent: Extent) -> Map:
        """Eq. 5: y_z = softmax(W_Q(y_e) W_K(y_r)ᵀ / √C) W_V(y_r)."""
        batch, _, _, channels = y_r.shape

        def project(name: str, y: Map) -> Tokens:
            matrix = self.param(name, lecun_normal, (channels, channels))
            return ops.pointwise(y, matrix).reshape(batch, -1, channels)

        queries, keys, values = project("query", y_e), project("key", y_r), project("value", y_r)
        valid = None if extent.cells is None else extent.mask(y_r).reshape(batch, -1)
        return ops.attend(queries, keys, values, valid).reshape(y_r.shape)

    @nn.nowrap
    def refine(self, y_z: Map, extent: Extent) -> Map:
        """Eq. 6: y_a = y_z + DC(BN(ReLU(y_z))), where DC is three depth-wise 3×3 layers."""
        y = BatchNorm(self.train, name="refine_bn")(nn.relu(y_z), extent)
        layers = self.param("depthwise", normal(3.0), (3, 3, 3, y_z.shape[-1]))
        # A loop in the program, because XLA would fuse three unrolled layers into 9³ taps.
        y, _ = jax.lax.scan(lambda y, k: (ops.depthwise(extent.clear(y), k), None), y, layers)
        return y_z + y
