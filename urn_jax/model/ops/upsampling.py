"""A decoder block's first convolutions, which read an upsampled map joined to a skip."""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array

from urn_jax.model.ops.convolution import convolve, pointwise
from urn_jax.model.ops.correlation import LAYOUT, Kernel, correlate
from urn_jax.model.ops.dispatch import Operation
from urn_jax.model.ops.pooling import depth_to_space
from urn_jax.model.padding import Map


class Joined(NamedTuple):
    """`deep` after a 2×2, stride-2 transposed convolution by `upsampling`, with `skip` appended.

    It is kept in these parts because the fast form never builds it.
    """

    deep: Map
    upsampling: Kernel
    skip: Map | None

    @property
    def channels(self) -> int:
        return self.upsampling.shape[-1] + (0 if self.skip is None else self.skip.shape[-1])


def _apply(x: Map, kernel: Array) -> Map:
    return pointwise(x, kernel) if kernel.ndim == 2 else convolve(x, kernel)


@Operation
def convolve_joined(joined: Joined, kernel: Array, merged: Kernel | None = None) -> Map:
    """Convolves a joined map with a 3×3 kernel, or with a matrix, which is a 1×1 kernel.

    `merged` may give `merge_upsampling(joined.upsampling, kernel)`, which saves the fast form work.
    """
    deep, upsampling, skip = joined
    flipped = upsampling[::-1, ::-1].astype(deep.dtype)
    x = lax.conv_transpose(deep, flipped, (2, 2), "VALID", dimension_numbers=LAYOUT)
    return _apply(x if skip is None else jnp.concatenate([x, skip], -1), kernel)


@convolve_joined.fast_form
def _convolve_parts(joined: Joined, kernel: Array, merged: Kernel | None = None) -> Map:
    """Both steps are linear, so one merged kernel does both on the small map, and the skip's share
    is added. A 3×3 kernel then takes 4 taps for each output pixel instead of 9 + 1."""
    deep, upsampling, skip = joined
    if merged is None:
        merged = merge_upsampling(upsampling, kernel)
    if kernel.ndim == 2:
        y = depth_to_space(pointwise(deep, merged[0, 0]))
    else:
        y = depth_to_space(correlate(deep, merged, (1, 1)))[:, 1:-1, 1:-1]
    return y if skip is None else y + _apply(skip, kernel[..., upsampling.shape[-1] :, :])


def merge_upsampling(upsampling: Any, kernel: Any) -> Any:
    """One kernel for the small map, whose outputs are those of 2×2 pixels side by side.

    It is 2×2 for a 3×3 `kernel`, and 1×1 for a matrix. Takes NumPy or JAX arrays.
    """
    xp, (inputs, outputs) = upsampling.__array_namespace__(), upsampling.shape[2:]
    kernel = kernel[..., :outputs, :]
    if kernel.ndim == 2:
        return (upsampling @ kernel).transpose(2, 0, 1, 3).reshape(1, 1, inputs, -1)
    # Output phase p, at tap u, reads phase a of low-resolution tap t when p + u = 2t + a.
    p, u, t, a = np.indices((2, 3, 2, 2))
    reads = (p + u == 2 * t + a).astype(np.float32)
    reads = np.einsum("puta,qvsb->tspqabuv", reads, reads)
    pairs = xp.tensordot(upsampling, kernel, (3, 2)).transpose(0, 1, 3, 4, 2, 5)
    return xp.tensordot(reads, pairs, 4).transpose(0, 1, 4, 2, 3, 5).reshape(2, 2, inputs, -1)
