"""The finder's network: a small U-Net that marks the core of each panel, and its kind."""

from typing import NamedTuple

import flax.linen as nn
import jax.numpy as jnp
from jax.typing import DTypeLike
from jaxtyping import Array, Float, UInt8

from urn_jax.model.layers import Conv
from urn_jax.model.ops.pooling import depth_to_space, space_to_depth
from urn_jax.model.padding import Map
from urn_jax.panels.canvas import KINDS

Canvas = UInt8[Array, "batch height width 4"]
"""RGB and a fourth channel, which is 0 outside the image. Sides are multiples of 32."""


class Logits(NamedTuple):
    core: Float[Array, "batch height/2 width/2"]
    kind: Float[Array, "batch height/4 width/4 kinds+1"]


def _compressed(x: Array, knee: float) -> Array:
    """x / (|x| + knee), under which a few grey levels count nearly as much as a hundred."""
    return x / (jnp.abs(x) + knee)


def features(canvas: Canvas) -> Map:
    """Eight channels in which a near-white strip, a dark field and a hairline gap all stand out."""
    red, green, blue, alpha = (canvas[..., i].astype(jnp.float32) for i in range(4))
    grey = (red + green + blue) / 3
    channels = [
        grey / 64 - 2,
        2 * _compressed(red - green, 40),
        2 * _compressed(blue - (red + green) / 2, 40),
        2 * _compressed(255 - grey, 8) - 1,
        2 * _compressed(grey, 12) - 2,
        *(2 * _compressed(grey - jnp.roll(grey, 1, axis), 12) for axis in (1, 2)),
    ]
    outside = alpha == 0
    return jnp.stack([*(jnp.where(outside, 0, x) for x in channels), 2.0 * outside], -1)


class PanelNetwork(nn.Module):
    """Works at strides 4 to 32, with about 8,000 operations for each pixel of the canvas.

    Attributes:
        widths: Channels at each stride.
        depths: 3×3 convolutions at each stride on the way down. There is one on the way up.
        dtype: Of the activations. Parameters and logits are always float32.
    """

    widths: tuple[int, ...] = (32, 48, 80, 96)
    depths: tuple[int, ...] = (1, 2, 2, 3)
    dtype: DTypeLike = jnp.float32

    @nn.compact
    def __call__(self, canvas: Canvas, *, train: bool = False) -> Logits:
        def layer(x: Map, width: int, size: int) -> Map:
            norm = nn.BatchNorm(not train, momentum=0.97, dtype=self.dtype)
            return nn.relu(norm(Conv(width, size)(x)))

        x, skips = space_to_depth(features(canvas).astype(self.dtype)), []
        for width, depth in zip(self.widths, self.depths, strict=True):
            x = layer(space_to_depth(x), width, 1)
            for _ in range(depth):
                x += layer(x, width, 3)
            skips.append(x)
        for skip in skips[-2::-1]:
            width = skip.shape[-1]
            x = skip + depth_to_space(Conv(4 * width, 1)(x)) / 2
            x += layer(x, width, 3)
        out = nn.Dense(4 + len(KINDS) + 1, kernel_init=nn.initializers.zeros)(x)
        return Logits(depth_to_space(out[..., :4])[..., 0], out[..., 4:])
