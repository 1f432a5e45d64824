"""How arrays lie on the devices. Work is split by image, so the mesh has one axis."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec


def shardings(devices: Sequence[Any]) -> tuple[NamedSharding, NamedSharding]:
    """For arrays that are split by their first axis, and for those that each device has whole."""
    mesh = Mesh(np.array(devices), "batch")
    return NamedSharding(mesh, PartitionSpec("batch")), NamedSharding(mesh, PartitionSpec())
