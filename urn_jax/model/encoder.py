"""The ResNet encoder, one unit at a time so that stage 2 can put a UGGC beside each."""

import flax.linen as nn
import jax.numpy as jnp

from urn_jax.model import ops
from urn_jax.model.layers import BatchNorm, Conv, he_normal, lecun_normal
from urn_jax.model.padding import Extent, Map
from urn_jax.model.spec import Architecture


class ResidualBlock(nn.Module):
    """A basic or bottleneck block, with the stride on its first 3×3 as in torchvision."""

    features: int
    stride: int
    bottleneck: bool
    train: bool

    @nn.compact
    def __call__(self, x: Map, extent: Extent) -> Map:
        wide, narrow = self.features, self.features // 4
        if self.bottleneck:
            layers = [(narrow, 1, 1), (narrow, 3, self.stride), (wide, 1, 1)]
        else:
            layers = [(wide, 3, self.stride), (wide, 3, 1)]
        y = x
        for i, layer in enumerate(layers, 1):
            y = BatchNorm(self.train, name=f"bn{i}")(Conv(*layer, name=f"conv{i}")(y), extent)
            if i < len(layers):
                y = extent.clear(nn.relu(y))
        if x.shape != y.shape:
            x = Conv(wide, 1, self.stride, name="shortcut")(x)
            x = BatchNorm(self.train, name="shortcut_bn")(x, extent)
        return extent.clear(nn.relu(x + y))


class LineContext(nn.Module):
    """Adds features of each position's whole row and whole column. Not in the paper.

    With m_i the mean along line i, and m the mean of them all, line i gets
    MLP(m_i−1, m_i, m_i+1, m_i − m). Most junctions cross the panel in a straight line, and one too
    faint to see in a small window stands out in m_i. The last input discounts an edge that JPEG
    has left on many lines alike.
    """

    @nn.compact
    def __call__(self, x: Map, extent: Extent) -> Map:
        channels, sizes = x.shape[-1], extent.sizes(x)
        lines = []
        for axis, name in ((1, "columns"), (2, "rows")):
            means = x.sum(axis, dtype=jnp.float32) / sizes[:, axis - 1, None, None]
            padded = jnp.pad(means, ((0, 0), (1, 1), (0, 0)))
            usual = means.sum(1, keepdims=True) / sizes[:, 2 - axis, None, None]
            window = jnp.concatenate([padded[:, :-2], means, padded[:, 2:], means - usual], -1)
            hidden = self.param(f"{name}_in", he_normal, (4 * channels, 2 * channels))
            bias = self.param(f"{name}_bias", nn.initializers.zeros, (2 * channels,))
            out = self.param(f"{name}_out", lecun_normal, (2 * channels, channels))
            line = ops.pointwise(nn.relu(ops.pointwise(window, hidden) + bias), out)
            lines.append(jnp.expand_dims(line, axis).astype(x.dtype))
        return extent.clear(nn.relu(x + lines[0] + lines[1]))


class EncoderUnit(nn.Module):
    """Halves the resolution: unit 0 by the stem, unit 1 by the max-pool, the rest by a stride."""

    arch: Architecture
    index: int
    train: bool

    @nn.compact
    def __call__(self, x: Map, extent: Extent) -> Map:
        arch, features = self.arch, self.arch.widths[self.index]
        if self.index == 0:
            x = Conv(features, arch.stem_kernel, 2, name="stem")(x)
            x = extent.clear(nn.relu(BatchNorm(self.train, name="stem_bn")(x, extent)))
        elif self.index == 1:
            x = extent.clear(ops.max_pool(x))
        block = nn.remat(ResidualBlock) if arch.remat else ResidualBlock
        for i in range(arch.depths[self.index]):
            stride = 2 if i == 0 and self.index > 1 else 1
            x = block(features, stride, arch.bottleneck, self.train, name=f"block{i}")(x, extent)
        return LineContext(name="lines")(x, extent) if arch.line_context else x
