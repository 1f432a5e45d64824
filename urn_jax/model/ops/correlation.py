"""The stride-1 convolution that the CPU's forms of all other convolutions come down to.

An accelerator's library picks an algorithm for it. XLA on a CPU does not, so we do it there.
"""

import functools

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float

from urn_jax.model.ops import winograd
from urn_jax.model.ops.dispatch import Operation
from urn_jax.model.padding import Map

Kernel = Float[Array, "rows columns inputs outputs"]
Padding = tuple[int, int]
"""Zeros before and after, on both axes."""

LAYOUT = ("NHWC", "HWIO", "NHWC")

# Below this many input × output channels, XLA's own kernel gradient is the faster one.
_WIDE = 32 * 32
# Winograd's form takes longer to compile. It repays that from so many input × output channels,
# and so many of those times the positions in an image.
_VERY_WIDE, _MUCH_WORK = 64 * 64, 1 << 24


@Operation
def correlate(x: Map, kernel: Kernel, padding: Padding = (0, 0)) -> Map:
    """y[i, j] = Σ_uv x[i + u, j + v] · kernel[u, v], over the padded `x`."""
    return lax.conv_general_dilated(
        x, kernel.astype(x.dtype), (1, 1), (padding, padding), dimension_numbers=LAYOUT
    )


@correlate.cpu_form
def _correlate_by_width(x: Map, kernel: Kernel, padding: Padding = (0, 0)) -> Map:
    if kernel.shape[2] * kernel.shape[3] < _WIDE:
        return correlate.textbook(x, kernel, padding)
    return _correlate_wide(x, kernel.astype(x.dtype), padding)


def _padded(x: Map, padding: Padding) -> Map:
    return jnp.pad(x, ((0, 0), padding, padding, (0, 0)))


def _suits_winograd(x: Map, kernel: Kernel) -> bool:
    size, _, inputs, outputs = kernel.shape
    large = inputs * outputs >= _VERY_WIDE and x.size // len(x) * outputs >= _MUCH_WORK
    return large and size <= 3 and x.dtype == jnp.float32


@functools.partial(jax.jit, static_argnums=2)
def _cpu_forward(x: Map, kernel: Kernel, padding: Padding) -> Map:
    if _suits_winograd(x, kernel):
        return winograd.convolve(correlate.textbook, _padded(x, padding), kernel)
    return correlate.textbook(x, kernel, padding)


@functools.partial(jax.jit, static_argnums=0)
def _cpu_backward(padding: Padding, saved: tuple[Map, Kernel], grad: Map) -> tuple[Map, Kernel]:
    x, kernel = saved
    rest = len(kernel) - 1 - padding[0], len(kernel) - 1 - padding[1]
    to_kernel: winograd.Direct = _kernel_gradient_as_product
    if _suits_winograd(x, kernel):
        to_kernel = functools.partial(winograd.kernel_gradient, to_kernel)
    to_x = _cpu_forward(grad, kernel[::-1, ::-1].swapaxes(2, 3), rest)
    # Left to itself, XLA puts off the kernel's gradient, and holds `x` and `grad` until then.
    return tuple(lax.optimization_barrier((to_x, to_kernel(_padded(x, padding), grad))))


def _kernel_gradient_as_product(padded: Map, grad: Map) -> Kernel:
    """All taps in one matrix product: the input is shifted by rows, and `grad` by columns."""
    rows, columns = (padded.shape[axis] - grad.shape[axis] + 1 for axis in (1, 2))
    xs = jnp.concatenate([padded[:, u : u + grad.shape[1]] for u in range(rows)], -1)
    grads = jnp.concatenate(
        [jnp.pad(grad, ((0, 0), (0, 0), (v, columns - 1 - v), (0, 0))) for v in range(columns)], -1
    )
    product = xs.reshape(-1, xs.shape[-1]).T @ grads.reshape(-1, grads.shape[-1])
    return product.reshape(rows, padded.shape[-1], columns, -1).swapaxes(1, 2)


_correlate_wide = jax.custom_vjp(_cpu_forward, nondiff_argnums=(2,))
_correlate_wide.defvjp(lambda x, k, padding: (_cpu_forward(x, k, padding), (x, k)), _cpu_backward)
