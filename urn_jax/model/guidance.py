"""What stage 2 does to y_u before its modules see it. The paper does nothing."""

import jax
import jax.numpy as jnp

from urn_jax.model.padding import Plane, Sizes, inside
from urn_jax.model.spec import Architecture

# No range counts as narrower than this, so that samples which agree are not stretched into noise.
_LEAST_RANGE = 0.01


def stretched(y_u: Plane, sizes: Sizes) -> Plane:
    """(y_u − min) / (max − min), over each image's own pixels. Zero in the padding."""
    valid = inside(sizes, *y_u.shape[1:])
    above = (y_u - y_u.min((1, 2), keepdims=True, where=valid, initial=jnp.inf)) * valid
    return above / jnp.maximum(above.max((1, 2), keepdims=True), _LEAST_RANGE)


def shuffled(y_u: Plane, sizes: Sizes) -> Plane:
    """Swaps each image's opposite quarters, and leaves its padding in place.

    The map keeps its values and its grain, and no longer lies over what it describes.
    """

    def of_one(plane: jax.Array, size: jax.Array) -> jax.Array:
        for axis in (0, 1):
            places, length = jnp.arange(plane.shape[axis]), size[axis]
            sources = jnp.where(places < length, (places + length // 2) % length, places)
            plane = jnp.take(plane, sources, axis, mode="clip")
        return plane

    return jax.vmap(of_one)(y_u, sizes)


def prepared(arch: Architecture, y_u: Plane, sizes: Sizes | None) -> Plane:
    """y_u under the switches `own_range` and `uncertainty`."""
    if arch.uncertainty == "zeroed":
        return jnp.zeros_like(y_u)
    if sizes is None:
        sizes = jnp.broadcast_to(jnp.array(y_u.shape[1:]), (len(y_u), 2))
    y_u = stretched(y_u, sizes) if arch.own_range else y_u
    return shuffled(y_u, sizes) if arch.uncertainty == "shuffled" else y_u
