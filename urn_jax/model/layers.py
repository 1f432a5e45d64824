"""Small layers with parameters. The normalisations leave padding out of their statistics."""

import functools
import math
from collections.abc import Callable

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from urn_jax.model import ops
from urn_jax.model.padding import Extent, Map

Dropout = Callable[[Map, int], Map]
"""Perturbs a map. The integer numbers the place in the network, so each can have its own key."""

# Added to each variance. PyTorch's value, with which the ImageNet weights were trained.
EPSILON = 1e-5


def normal(gain: float) -> Callable[[PRNGKeyArray, tuple[int, ...]], Array]:
    """An initializer of variance `gain` / fan-in.

    It draws one of a few lengths and cuts that to size, since each new length costs a compilation.
    """

    def initializer(key: PRNGKeyArray, shape: tuple[int, ...]) -> Array:
        size = math.prod(shape)
        noise = jax.random.normal(key, (max(1 << 16, 1 << size.bit_length()),))
        return _cut(noise, shape, math.sqrt(gain * shape[-1] / size))

    return initializer


@functools.partial(jax.jit, static_argnums=1)
def _cut(noise: Array, shape: tuple[int, ...], scale: float) -> Array:
    return scale * noise[: math.prod(shape)].reshape(shape)


he_normal, lecun_normal = normal(2.0), normal(1.0)


def no_dropout(x: Map, site: int) -> Map:
    return x


def _power_sums(x: Map, extent: Extent, axes: tuple[int, ...]) -> tuple[Array, Array]:
    """Σx and Σx², in float32 and without the padding."""
    x = extent.clear(x).astype(jnp.float32)
    return x.sum(axes), jnp.square(x).sum(axes)


def _standardize(module: nn.Module, x: Map, mean: Array, variance: Array) -> Map:
    """scale · (x − mean) / √(variance + ε) + bias, with both parameters kept in `module`."""
    scale = module.param("scale", nn.initializers.ones, x.shape[-1:])
    bias = module.param("bias", nn.initializers.zeros, x.shape[-1:])
    scale = scale * jax.lax.rsqrt(variance + EPSILON)
    return (x * scale + (bias - mean * scale)).astype(x.dtype)


class Conv(nn.Module):
    """A `size`×`size` convolution without bias."""

    features: int
    size: int
    stride: int = 1

    @nn.compact
    def __call__(self, x: Map) -> Map:
        shape = (self.size, self.size, x.shape[-1], self.features)
        return ops.convolve(x, self.param("kernel", he_normal, shape), self.stride)


class BatchNorm(nn.Module):
    """Batch normalisation. Under `jit` its sums span every device: the global batch."""

    train: bool
    momentum: float = 0.9

    @nn.compact
    def __call__(self, x: Map, extent: Extent) -> Map:
        running_mean = self.variable("batch_stats", "mean", jnp.zeros, x.shape[-1:])
        running_variance = self.variable("batch_stats", "var", jnp.ones, x.shape[-1:])
        if not self.train:
            return _standardize(self, x, running_mean.value, running_variance.value)
        count = extent.sizes(x).prod(1).sum()
        total, squares = _power_sums(x, extent, (0, 1, 2))
        mean = total / count
        variance = jnp.maximum(squares / count - jnp.square(mean), 0)
        running_mean.value += (1 - self.momentum) * (mean - running_mean.value)
        running_variance.value += (1 - self.momentum) * (variance - running_variance.value)
        return _standardize(self, x, mean, variance)


class GroupNorm(nn.Module):
    """Group normalisation with 32 groups, or as many as divide the channels."""

    @nn.compact
    def __call__(self, x: Map, extent: Extent) -> Map:
        members = x.shape[-1] // math.gcd(32, x.shape[-1])
        count = extent.sizes(x).prod(1)[:, None]

        def over_group(total: Float[Array, "batch channels"]) -> Array:
            means = (total / count).reshape(len(total), -1, members).mean(-1)
            return means.repeat(members, -1)[:, None, None]

        mean, squares = map(over_group, _power_sums(x, extent, (1, 2)))
        return _standardize(self, x, mean, jnp.maximum(squares - jnp.square(mean), 0))


class Gate(nn.Module):
    """A learned scale for each channel. It starts at zero, so a new branch changes nothing."""

    @nn.compact
    def __call__(self, x: Map) -> Map:
        return x * self.param("scale", nn.initializers.zeros, x.shape[-1:]).astype(x.dtype)
