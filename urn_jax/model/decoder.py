"""The residual decoder block (Fig. 11) and the head that gives the logits."""

import flax.linen as nn
import jax.numpy as jnp

from urn_jax.model import ops
from urn_jax.model.layers import (
    BatchNorm,
    Conv,
    Dropout,
    GroupNorm,
    he_normal,
    lecun_normal,
    normal,
)
from urn_jax.model.merging import MERGED
from urn_jax.model.padding import Extent, Map, Plane

# Each output pixel of the upsampling reads one of its four taps, so this gain keeps the variance.
_upsampling_normal = normal(4.0)
# Junction pixels are rare, about 5%. Starting from that logit spares the first steps.
_PRIOR_LOGIT = -3.0


class DecoderBlock(nn.Module):
    """Fig. 11: upsample and join the skip, then add a main path and a shortcut.

    Attributes:
        features: Channels of the result.
        train: Whether batch normalisation uses the batch's own statistics.
        dropout: Applied in the middle of the main path.
        site: This block's number among the places that have dropout.
    """

    features: int
    train: bool
    dropout: Dropout
    site: int

    @nn.compact
    def __call__(self, x: Map, skip: Map | None, extent: Extent) -> Map:
        upsampling = self.param("upsample", _upsampling_normal, (2, 2, x.shape[-1], x.shape[-1]))
        joined = ops.Joined(x, upsampling, skip)

        main = self.convolve("conv1", joined, taps=(3, 3))
        main = extent.clear(nn.relu(BatchNorm(self.train, name="bn1")(main, extent)))
        main = self.dropout(main, self.site)
        main = Conv(self.features, 3, name="conv2")(main)
        main = BatchNorm(self.train, name="bn2")(main, extent)

        side = self.convolve("shortcut", joined, taps=())
        side += self.param("shortcut_bias", nn.initializers.zeros, (self.features,)).astype(x.dtype)
        side = GroupNorm(name="shortcut_gn")(side, extent)

        return extent.clear(nn.relu(main + side))

    @nn.nowrap
    def convolve(self, name: str, joined: ops.Joined, taps: tuple[int, ...]) -> Map:
        """A convolution of the joined map by the kernel `name`. With no `taps` it is 1×1."""
        kernel = self.param(name, he_normal, (*taps, joined.channels, self.features))
        return ops.convolve_joined(joined, kernel, self.get_variable(MERGED, name))


class Head(nn.Module):
    """A 1×1 convolution to float32 logits. If it `doubles`, each position gives 2×2 of them."""

    doubles: bool

    @nn.compact
    def __call__(self, x: Map) -> Plane:
        matrix = self.param("kernel", lecun_normal, (x.shape[-1], 4 if self.doubles else 1))
        bias = self.param("bias", nn.initializers.constant(_PRIOR_LOGIT), (1,))
        logits = ops.pointwise(x.astype(jnp.float32), matrix) + bias
        return (ops.depth_to_space(logits) if self.doubles else logits)[..., 0]
