"""How arrays lie on the devices. Work is split by image, so the mesh has one axis."""

from collections.abc import Sequence
from typing import Any

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec


def shardings(devices: Sequence[Any]) -> tuple[NamedSharding, NamedSharding]:
    """For arrays that are split by their first axis, and for those that each device has whole."""
    mesh = Mesh(np.array(devices), "batch")
    return NamedSharding(mesh, PartitionSpec("batch")), NamedSharding(mesh, PartitionSpec())


def placed(tree: Any, sharding: NamedSharding) -> Any:
    """The shapes of a tree's arrays, under `sharding`."""
    return jax.tree.map(lambda x: jax.ShapeDtypeStruct(x.shape, x.dtype, sharding=sharding), tree)


def host_device() -> Any:
    """The CPU, for small operations that an accelerator takes a tenth of a second each to compile.

    It is None, which means the default device, if `JAX_PLATFORMS` leaves the CPU out.
    """
    platforms = jax.config.values["jax_platforms"] or "cpu"
    return jax.local_devices(backend="cpu")[0] if "cpu" in platforms else None
