"""Ways to draw one sample of stage 1's logits. `Sampling` maps them over the samples' numbers.

All samples get the same key. None may depend on an image's place in its batch, or on its padding.
"""

import math
from collections.abc import Callable

import jax
import jax.numpy as jnp
from jaxtyping import Array, PRNGKeyArray

from urn_jax.model.features import Images
from urn_jax.model.layers import Dropout
from urn_jax.model.padding import Map, Plane, Sizes, inside
from urn_jax.uncertainty.dropout import bernoulli, keep_mask
from urn_jax.uncertainty.network import Network

Sampler = Callable[[Network, Images, Sizes | None, PRNGKeyArray, Array], Plane]

_FLIPS = 4
# Each pair of `scales` samples is this much the size of the pair before.
_SHRINKING = 0.8


def _dropout_of(network: Network, key: PRNGKeyArray, number: Array) -> Dropout:
    """Sample `number`'s own dropout mask, the same for every image."""
    return bernoulli(jax.random.fold_in(key, number), network.rate, shared=True)


def mc_dropout(
    network: Network, images: Images, sizes: Sizes | None, key: PRNGKeyArray, number: Array
) -> Plane:
    """The paper's: an independent dropout mask for each sample."""
    return network(images, sizes, _dropout_of(network, key, number))


def channel_dropout(
    network: Network, images: Images, sizes: Sizes | None, key: PRNGKeyArray, number: Array
) -> Plane:
    """Drops whole channels, so that a sample errs alike along a junction."""

    def drop(x: Map, site: int) -> Map:
        own = jax.random.fold_in(jax.random.fold_in(key, number), site)
        return jnp.where(
            keep_mask(own, network.rate, (1, 1, 1, x.shape[-1])), x / (1 - network.rate), 0
        )

    return network(images, sizes, drop)


def antithetic(
    network: Network, images: Images, sizes: Sizes | None, key: PRNGKeyArray, number: Array
) -> Plane:
    """Pairs of masks that never drop the same activation, so their errors partly cancel."""
    pair = jax.random.fold_in(key, number // 2)
    return network(images, sizes, bernoulli(pair, network.rate, shared=True, opposite=number % 2))


def last_dropout(
    network: Network, images: Images, sizes: Sizes | None, key: PRNGKeyArray, number: Array
) -> Plane:
    """Dropout in the last block alone, so the samples share all of the network before it."""
    drop = _dropout_of(network, key, number)
    return network(images, sizes, lambda x, site: drop(x, site) if site == network.last_site else x)


def flipped(x: Array, sizes: Sizes | None, axis: int, whether: Array | bool = True) -> Array:
    """Reverses each image's rows (axis 1) or columns (axis 2), and leaves its padding in place."""
    places = jnp.arange(x.shape[axis])
    lengths = jnp.full((len(x), 1), len(places)) if sizes is None else sizes[:, axis - 1, None]
    sources = jnp.where(whether & (places < lengths), lengths - 1 - places, places)
    return jax.vmap(lambda one, order: jnp.take(one, order, axis - 1, mode="clip"))(x, sources)


def flips(
    network: Network, images: Images, sizes: Sizes | None, key: PRNGKeyArray, number: Array
) -> Plane:
    """Test-time augmentation: as it is, turned half round, mirrored, and upside down.

    Samples after those four repeat them with dropout.
    """

    def turn(x: Array) -> Array:
        x = flipped(x, sizes, 1, number % 2 == 1)
        return flipped(x, sizes, 2, (number % 4 == 1) | (number % 4 == 2))

    drop = _dropout_of(network, key, number)
    return turn(
        network(turn(images), sizes, lambda x, site: jnp.where(number < _FLIPS, x, drop(x, site)))
    )


def _resized(x: Map, sizes: Sizes, scale: Array) -> Map:
    """Scales each image about its corner, on the same canvas, from its own pixels alone."""
    valid = inside(sizes, *x.shape[1:3])[..., None].astype(jnp.float32)
    weighted = jnp.concatenate([x * valid, valid], -1)
    sums = jax.image.scale_and_translate(
        weighted, weighted.shape, (1, 2), jnp.full(2, scale), jnp.zeros(2), "linear"
    )
    return sums[..., :-1] / jnp.maximum(sums[..., -1:], 1e-6)


def scales(
    network: Network, images: Images, sizes: Sizes | None, key: PRNGKeyArray, number: Array
) -> Plane:
    """As `flips`, with each pair of samples after the first on a smaller copy of the image."""
    sizes = jnp.array([images.shape[1:3]] * len(images)) if sizes is None else sizes
    scale = _SHRINKING ** (number // 2)
    smaller = jnp.ceil(sizes * scale - 0.5).astype(jnp.int32).clip(1)
    logits = flips(network, _resized(images, sizes, scale), smaller, key, number % _FLIPS)
    return _resized(logits[..., None], smaller, 1 / scale)[..., 0] * inside(
        sizes, *logits.shape[1:]
    )


def ensemble(
    network: Network, images: Images, sizes: Sizes | None, key: PRNGKeyArray, number: Array
) -> Plane:
    """One stage 1 for each sample, without dropout: the run's own, then `stage2.ensemble`."""
    return network(images, sizes, member=number)


SAMPLERS: dict[str, Sampler] = {
    sampler.__name__: sampler
    for sampler in (mc_dropout, channel_dropout, antithetic, last_dropout, flips, scales, ensemble)
}


def samples_without_dropout(name: str) -> float:
    """How many different samples a sampler can draw from a network that has no dropout."""
    most = {"flips": _FLIPS, "scales": math.inf, "ensemble": math.inf}
    return most.get(name, 1 if name in SAMPLERS else math.inf)
