"""The networks' array operations. Each is written in its textbook form, with faster forms beside.

`dispatch` chooses among them. The tests hold them equal, gradients included.
"""

from urn_jax.model.ops.attention import attend
from urn_jax.model.ops.convolution import convolve, depthwise, pointwise
from urn_jax.model.ops.dispatch import textbook_forms
from urn_jax.model.ops.graph import Grid, graph_convolutions, propagate, sum_incoming
from urn_jax.model.ops.pooling import average_pool, depth_to_space, max_pool, repeat
from urn_jax.model.ops.upsampling import Joined, convolve_joined, merge_upsampling

__all__ = [
    "Grid",
    "Joined",
    "attend",
    "average_pool",
    "convolve",
    "convolve_joined",
    "depth_to_space",
    "depthwise",
    "graph_convolutions",
    "max_pool",
    "merge_upsampling",
    "pointwise",
    "propagate",
    "repeat",
    "sum_incoming",
    "textbook_forms",
]
