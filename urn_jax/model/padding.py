"""Which positions of a padded batch belong to an image."""

import jax.numpy as jnp
from flax import struct
from jaxtyping import Array, Bool, Float, Int

Map = Float[Array, "batch height width channels"]
Plane = Float[Array, "batch height width"]
Sizes = Int[Array, "batch 2"]


def inside(sizes: Sizes, height: int, width: int) -> Bool[Array, "batch height width"]:
    """True in each image's top-left `sizes` rows and columns."""
    rows = jnp.arange(height) < sizes[:, :1]
    columns = jnp.arange(width) < sizes[:, 1:]
    return rows[:, :, None] & columns[:, None, :]


@struct.dataclass
class Extent:
    """Each image's size, rounded up to the network's stride so that it is whole at every level.

    Every operation that mixes positions sees zeros outside it, exactly as it would at the edge
    of an unpadded array. `cells` is None when no image is padded, and masking then costs nothing.
    """

    cells: Sizes | None
    canvas_rows: int = struct.field(pytree_node=False, default=1)

    @classmethod
    def of(cls, sizes: Sizes | None, height: int, stride: int) -> "Extent":
        """For images of `sizes` pixels on a canvas of `height` rows."""
        return cls(None if sizes is None else -(-sizes // stride), height // stride)

    def sizes(self, x: Map) -> Sizes:
        """Rows and columns that each image fills at the resolution of `x`."""
        if self.cells is None:
            return jnp.broadcast_to(jnp.array(x.shape[1:3]), (x.shape[0], 2))
        return self.cells * (x.shape[1] // self.canvas_rows)

    def mask(self, x: Map) -> Bool[Array, "batch height width"]:
        """True at the positions of `x` that belong to an image."""
        return inside(self.sizes(x), *x.shape[1:3])

    def clear(self, x: Map) -> Map:
        """`x` with zeros in the padding."""
        return x if self.cells is None else jnp.where(self.mask(x)[..., None], x, 0)
