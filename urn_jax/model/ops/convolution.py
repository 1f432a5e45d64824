"""Ordinary, 1×1 and depth-wise convolutions."""

import functools
import itertools

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float

from urn_jax.model.ops.correlation import LAYOUT, Kernel, correlate
from urn_jax.model.ops.dispatch import Operation
from urn_jax.model.ops.pooling import space_to_depth
from urn_jax.model.padding import Map

ChannelKernels = Float[Array, "3 3 channels"]

# cuDNN's fast kernels read this many 16-bit channels at a time.
_CHANNEL_MULTIPLE = 8


def pointwise(x: Array, matrix: Float[Array, "inputs outputs"]) -> Array:
    """A 1×1 convolution: the product of each position's channels with a matrix."""
    flat = x.reshape(-1, x.shape[-1]) @ matrix.astype(x.dtype)
    return flat.reshape(*x.shape[:-1], -1)


@Operation
def convolve(x: Map, kernel: Kernel, stride: int = 1) -> Map:
    """A convolution with an odd, square kernel, padded by its radius. `stride` is 1 or 2."""
    padding = [(len(kernel) // 2,) * 2] * 2
    return lax.conv_general_dilated(
        x, kernel.astype(x.dtype), (stride, stride), padding, dimension_numbers=LAYOUT
    )


def _subsampled_product(x: Map, kernel: Kernel, stride: int) -> Map:
    # Not x[:, ::stride, ::stride]: XLA's GPU compiler aborts on a strided slice in a product.
    n, h, w, channels = x.shape
    cells = x.reshape(n, h // stride, stride, w // stride, stride, channels)
    return pointwise(cells[:, :, 0, :, 0], kernel[0, 0])


@convolve.accelerator_form
def _convolve_aligned(x: Map, kernel: Kernel, stride: int = 1) -> Map:
    """A stem's few channels are padded with zeros, to suit the matrix units."""
    if len(kernel) == 1:
        return _subsampled_product(x, kernel, stride)
    none, more = (0, 0), (0, -x.shape[-1] % _CHANNEL_MULTIPLE)
    x, kernel = jnp.pad(x, (none, none, none, more)), jnp.pad(kernel, (none, none, more, none))
    return convolve.textbook(x, kernel, stride)


@convolve.cpu_form
def _convolve_without_stride(x: Map, kernel: Kernel, stride: int = 1) -> Map:
    """Stride 2 becomes stride 1 over 2×2 blocks, whose gradient needs no dilated convolution."""
    size, _, inputs, outputs = kernel.shape
    radius = size // 2
    if size == 1:
        return _subsampled_product(x, kernel, stride)
    if stride == 1:
        return correlate(x, kernel, (radius, radius))
    ends = (radius % 2, 1 - radius % 2)
    blocks = jnp.pad(kernel, (ends, ends, (0, 0), (0, 0)))
    blocks = blocks.reshape(radius + 1, 2, radius + 1, 2, inputs, outputs).swapaxes(1, 2)
    blocks = blocks.reshape(radius + 1, radius + 1, 4 * inputs, outputs)
    return correlate(space_to_depth(x), blocks, ((radius + 1) // 2, radius // 2))


@Operation
def depthwise(x: Map, kernels: ChannelKernels) -> Map:
    """Convolves each channel with a 3×3 kernel of its own."""
    grouped = kernels[:, :, None].astype(x.dtype)
    return lax.conv_general_dilated(
        x, grouped, (1, 1), "SAME", dimension_numbers=LAYOUT, feature_group_count=x.shape[-1]
    )


@depthwise.cpu_form
def _depthwise_as_shifts(x: Map, kernels: ChannelKernels) -> Map:
    """A sum of nine shifted products, which XLA fuses into one loop."""
    _, h, w, _ = x.shape
    x, kernels = jnp.pad(x, ((0, 0), (1, 1), (1, 1), (0, 0))), kernels.astype(x.dtype)
    taps = itertools.product(range(3), repeat=2)
    return functools.reduce(jnp.add, (x[:, u : u + h, v : v + w] * kernels[u, v] for u, v in taps))
