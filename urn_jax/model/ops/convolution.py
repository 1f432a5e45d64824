"""Convolutions in forms that XLA runs well on a CPU as on an accelerator.

Each equals its textbook form, and is tested against it with its gradient.
"""

import functools
import itertools
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Float

from urn_jax.model.ops import winograd
from urn_jax.model.padding import Map

Kernel = Float[Array, "rows columns inputs outputs"]
Padding = tuple[int, int]

# Below this many input × output channels, XLA's own kernel gradient is the faster one.
_WIDE = 32 * 32
# Winograd's form takes longer to compile. It repays that from so many input × output channels,
# and so many of those times the positions in an image.
_VERY_WIDE, _MUCH_WORK = 64 * 64, 1 << 24


def depth_to_space(x: Map) -> Map:
    """Spreads each position's channels over 2×2 positions."""
    n, h, w, c = x.shape
    return x.reshape(n, h, w, 2, c // 2).swapaxes(2, 3).reshape(n, 2 * h, 2 * w, c // 4)


def space_to_depth(x: Map) -> Map:
    """The inverse of `depth_to_space`."""
    n, h, w, c = x.shape
    return x.reshape(n, h // 2, 2, w // 2, 2 * c).swapaxes(2, 3).reshape(n, h // 2, w // 2, 4 * c)


def _padded(x: Map, padding: Padding) -> Map:
    return jnp.pad(x, ((0, 0), padding, padding, (0, 0)))


def _plain(x: Map, kernel: Kernel, padding: Padding = (0, 0)) -> Map:
    return lax.conv_general_dilated(
        x, kernel, (1, 1), (padding, padding), dimension_numbers=("NHWC", "HWIO", "NHWC")
    )


def _kernel_gradient_as_product(padded: Map, grad: Map) -> Kernel:
    """All taps in one matrix product: the input is shifted by rows, and `grad` by columns."""
    rows, columns = (padded.shape[axis] - grad.shape[axis] + 1 for axis in (1, 2))
    xs = jnp.concatenate([padded[:, u : u + grad.shape[1]] for u in range(rows)], -1)
    grads = jnp.concatenate(
        [jnp.pad(grad, ((0, 0), (0, 0), (v, columns - 1 - v), (0, 0))) for v in range(columns)], -1
    )
    product = xs.reshape(-1, xs.shape[-1]).T @ grads.reshape(-1, grads.shape[-1])
    return product.reshape(rows, padded.shape[-1], columns, -1).swapaxes(1, 2)


def _suits_winograd(x: Map, kernel: Kernel) -> bool:
    size, _, inputs, outputs = kernel.shape
    large = inputs * outputs >= _VERY_WIDE and x.size // len(x) * outputs >= _MUCH_WORK
    return large and size <= 3 and x.dtype == jnp.float32


def _cpu_forward(x: Map, kernel: Kernel, padding: Padding) -> Map:
    if _suits_winograd(x, kernel):
        return winograd.convolve(_plain, _padded(x, padding), kernel)
    return _plain(x, kernel, padding)


def _cpu_backward(x: Map, kernel: Kernel, grad: Map, padding: Padding) -> tuple[Map, Kernel]:
    rest = len(kernel) - 1 - padding[0], len(kernel) - 1 - padding[1]
    to_kernel: winograd.Direct = _kernel_gradient_as_product
    if _suits_winograd(x, kernel):
        to_kernel = functools.partial(winograd.kernel_gradient, to_kernel)
    to_x = _cpu_forward(grad, kernel[::-1, ::-1].swapaxes(2, 3), rest)
    # Left to itself, XLA puts off the kernel's gradient, and holds `x` and `grad` until then.
    return tuple(lax.optimization_barrier((to_x, to_kernel(_padded(x, padding), grad))))


@functools.partial(jax.jit, static_argnums=2)
def _wide_forward(x: Map, kernel: Kernel, padding: Padding) -> Map:
    return lax.platform_dependent(
        cpu=lambda: _cpu_forward(x, kernel, padding), default=lambda: _plain(x, kernel, padding)
    )


@functools.partial(jax.jit, static_argnums=0)
def _wide_backward(padding: Padding, saved: tuple[Map, Kernel], grad: Map) -> tuple[Map, Kernel]:
    return lax.platform_dependent(
        cpu=lambda: _cpu_backward(*saved, grad, padding),
        default=lambda: jax.vjp(functools.partial(_plain, padding=padding), *saved)[1](grad),
    )


# An accelerator's own library chooses among these forms itself, and is given the plain one.
_wide = jax.custom_vjp(_wide_forward, nondiff_argnums=(2,))
_wide.defvjp(lambda x, k, padding: (_wide_forward(x, k, padding), (x, k)), _wide_backward)


def _unit_stride(x: Map, kernel: Kernel, padding: Padding) -> Map:
    form = _wide if kernel.shape[2] * kernel.shape[3] >= _WIDE else _plain
    return form(x, kernel.astype(x.dtype), padding)


def pointwise(x: Array, matrix: Float[Array, "inputs outputs"]) -> Array:
    """A 1×1 convolution."""
    flat = x.reshape(-1, x.shape[-1]) @ matrix.astype(x.dtype)
    return flat.reshape(*x.shape[:-1], -1)


def convolve(x: Map, kernel: Kernel, stride: int = 1) -> Map:
    """A convolution with an odd, square kernel, padded as in PyTorch. `stride` is 1 or 2."""
    size, _, inputs, outputs = kernel.shape
    radius = size // 2
    if size == 1:
        return pointwise(x[:, ::stride, ::stride], kernel[0, 0])
    if stride == 1:
        return _unit_stride(x, kernel, (radius, radius))
    # Stride 2 is stride 1 over 2×2 blocks, whose gradient needs no dilated convolution.
    ends = (radius % 2, 1 - radius % 2)
    blocks = jnp.pad(kernel, (ends, ends, (0, 0), (0, 0)))
    blocks = blocks.reshape(radius + 1, 2, radius + 1, 2, inputs, outputs).swapaxes(1, 2)
    blocks = blocks.reshape(radius + 1, radius + 1, 4 * inputs, outputs)
    return _unit_stride(space_to_depth(x), blocks, ((radius + 1) // 2, radius // 2))


def merge_upsampling(upsample: Any, kernel: Any) -> Any:
    """One 2×2 kernel for a 2×2, stride-2 transposed convolution and the 3×3 after it.

    It has 4 taps for each output pixel instead of 9 + 1. Takes NumPy or JAX arrays.
    """
    xp = upsample.__array_namespace__()
    # Output phase p, at tap u, reads phase a of low-resolution tap t when p + u = 2t + a.
    p, u, t, a = np.indices((2, 3, 2, 2))
    reads = (p + u == 2 * t + a).astype(np.float32)
    reads = np.einsum("puta,qvsb->tspqabuv", reads, reads)
    pairs = xp.tensordot(upsample, kernel, (3, 2)).transpose(0, 1, 3, 4, 2, 5)
    merged = xp.tensordot(reads, pairs, 4).transpose(0, 1, 4, 2, 3, 5)
    return merged.reshape(2, 2, upsample.shape[2], -1)


def upsample_and_convolve(x: Map, merged: Kernel) -> Map:
    """Applies the result of `merge_upsampling`."""
    return depth_to_space(_unit_stride(x, merged, (1, 1)))[:, 1:-1, 1:-1]


def upsample(x: Map, kernel: Kernel) -> Map:
    """A 2×2, stride-2 transposed convolution."""
    return depth_to_space(pointwise(x, kernel.transpose(2, 0, 1, 3).reshape(x.shape[-1], -1)))


def depthwise(x: Map, kernel: Float[Array, "3 3 channels"]) -> Map:
    """A depth-wise 3×3 convolution, as nine shifted products."""
    _, h, w, _ = x.shape
    x, kernel = jnp.pad(x, ((0, 0), (1, 1), (1, 1), (0, 0))), kernel.astype(x.dtype)
    taps = itertools.product(range(3), repeat=2)
    return functools.reduce(jnp.add, (x[:, u : u + h, v : v + w] * kernel[u, v] for u, v in taps))
