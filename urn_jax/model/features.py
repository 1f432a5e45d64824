"""From 8-bit pixels to the network's input. Both forms are zero outside the image."""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, UInt8

from urn_jax.model.padding import Map, Plane, Sizes, inside

Images = UInt8[Array, "batch height width 3"]

_IMAGENET_MEAN = 255 * np.array([0.485, 0.456, 0.406], np.float32)
_IMAGENET_STD = 255 * np.array([0.229, 0.224, 0.225], np.float32)


def rgb(images: Images, sizes: Sizes | None) -> Map:
    """ImageNet normalisation."""
    x = (images - _IMAGENET_MEAN) / _IMAGENET_STD
    return x if sizes is None else x * inside(sizes, *x.shape[1:3])[..., None]


def high_pass(images: Images, sizes: Sizes | None) -> Map:
    """Luminance, and its first and second differences down and across.

    The differences are compressed to about their square root: a seam of one grey level must
    count beside the edge of a band, which has a hundred.
    """
    red, green, blue = jnp.unstack(images.astype(jnp.float32), axis=-1)
    grey = 0.299 * red + 0.587 * green + 0.114 * blue
    valid = jnp.ones(grey.shape, bool) if sizes is None else inside(sizes, *grey.shape[1:])

    def shifted(plane: Array, axis: int, by: int) -> Array:
        edges = [(by, -by, 0) if a == axis else (0, 0, 0) for a in range(3)]
        return jax.lax.pad(plane, jnp.zeros((), plane.dtype), edges)

    def compressed(difference: Plane) -> Plane:
        return 0.5 * difference * jax.lax.rsqrt(1 + jnp.abs(difference))

    planes = [(grey / 64 - 2) * valid]
    for axis in (1, 2):
        pair = valid & shifted(valid, axis, 1)
        first = (grey - shifted(grey, axis, 1)) * pair
        second = (shifted(first, axis, -1) - first) * (pair & shifted(pair, axis, -1))
        planes += [compressed(first), compressed(second)]
    return jnp.stack(planes, -1)


FEATURES = {"rgb": rgb, "high_pass": high_pass}
