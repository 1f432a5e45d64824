"""The two networks of URN as Flax modules: arrays in, arrays out."""

from urn_jax.model.merging import with_merged_kernels
from urn_jax.model.spec import Architecture
from urn_jax.model.stages import Stage1, Stage2, Variables, inherit, initialize

__all__ = [
    "Architecture",
    "Stage1",
    "Stage2",
    "Variables",
    "inherit",
    "initialize",
    "with_merged_kernels",
]
