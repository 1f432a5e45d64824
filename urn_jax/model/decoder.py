"""The residual decoder block (Fig. 11) and the head that gives the logits."""

from collections.abc import Mapping
from typing import Any

import flax.linen as nn
import jax.numpy as jnp

from urn_jax.model.layers import (
    BatchNorm,
    Conv,
    Dropout,
    GroupNorm,
    he_normal,
    lecun_normal,
    normal,
)
from urn_jax.model.ops import convolution
from urn_jax.model.padding import Extent, Map, Plane


class DecoderBlock(nn.Module):
    """Upsample, join the skip, then 3×3-BN-ReLU-dropout-3×3-BN beside 1×1-GroupNorm.

    The upsampled map is never built. It only feeds two linear layers, so each is merged with the
    upsampling, and the skip's share of each is added to that.
    """

    features: int
    train: bool
    dropout: Dropout
    site: int

    @nn.compact
    def __call__(self, x: Map, skip: Map | None, extent: Extent) -> Map:
        deep = x.shape[-1]
        joined = deep + (0 if skip is None else skip.shape[-1])
        # Each output pixel reads only one of the four taps.
        upsample = self.param("upsample", normal(4.0), (2, 2, deep, deep))
        kernel = self.param("conv1", he_normal, (3, 3, joined, self.features))
        matrix = self.param("shortcut", he_normal, (joined, self.features))
        bias = self.param("shortcut_bias", nn.initializers.zeros, (self.features,))

        merged: Any = self.get_variable("merged", "kernels")
        main_kernel, side_kernel = merged or _merge(upsample, kernel, matrix)
        main = convolution.upsample_and_convolve(x, main_kernel)
        side = convolution.upsample(x, side_kernel) + bias.astype(x.dtype)
        if skip is not None:
            main += convolution.convolve(skip, kernel[:, :, deep:])
            side += convolution.pointwise(skip, matrix[deep:])

        main = extent.clear(nn.relu(BatchNorm(self.train, name="bn1")(main, extent)))
        main = Conv(self.features, 3, name="conv2")(self.dropout(main, self.site))
        main = BatchNorm(self.train, name="bn2")(main, extent)
        return extent.clear(nn.relu(main + GroupNorm(name="shortcut_gn")(side, extent)))


def _merge(upsample: Any, kernel: Any, matrix: Any) -> tuple[Any, Any]:
    deep = upsample.shape[-1]
    return convolution.merge_upsampling(upsample, kernel[:, :, :deep]), upsample @ matrix[:deep]


def with_merged_kernels(variables: Mapping[str, Any]) -> dict[str, Any]:
    """A stage's variables, plus the decoder's merged kernels, for weights that no longer change."""
    if "params" not in variables:  # An ensemble.
        return {name: with_merged_kernels(member) for name, member in variables.items()}
    merged = {
        name: {"kernels": _merge(block["upsample"], block["conv1"], block["shortcut"])}
        for name, block in variables["params"].items()
        if name.startswith("decoder")
    }
    return {**variables, "merged": merged}


class Head(nn.Module):
    """A 1×1 convolution to float32 logits: one for each position, or four from half resolution."""

    doubles: bool

    @nn.compact
    def __call__(self, x: Map) -> Plane:
        matrix = self.param("kernel", lecun_normal, (x.shape[-1], 4 if self.doubles else 1))
        # Junction pixels are rare; starting from that prior spares the first steps.
        bias = self.param("bias", nn.initializers.constant(-3.0), (1,))
        logits = convolution.pointwise(x.astype(jnp.float32), matrix) + bias
        return (convolution.depth_to_space(logits) if self.doubles else logits)[..., 0]
