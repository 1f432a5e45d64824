"""Uncertainty-Guided Graph Convolution (Fig. 9d, Eq. 3)."""

import itertools

import flax.linen as nn

from urn_jax.model import graphs, ops
from urn_jax.model.graphs import EdgeRule, Uncertainty, Valid
from urn_jax.model.layers import Gate, lecun_normal
from urn_jax.model.ops.graph import Hop, Nodes
from urn_jax.model.padding import Extent, Map

PATCH = 2
"""The paper's n_p. It halves the resolution, as the encoder unit beside a UGGC does."""


class UGGC(nn.Module):
    """Three graph convolutions, b ← Â b T (Eq. 3), over the patches of a map, behind a gate.

    Attributes:
        features: Channels of the result.
        neighbours: Adjacent patches of each patch, 4 or 8.
        edges: The pairs of patches that are joined: "local" as in the paper, "nearest" or "all".
        rule: The weight of an edge between such a pair.
    """

    features: int
    neighbours: int = 4
    edges: str = "local"
    rule: EdgeRule = EdgeRule()

    @nn.compact
    def __call__(self, x: Map, uncertainty: Map, extent: Extent) -> Map:
        patches = ops.average_pool(x, PATCH)
        batch, rows, columns, channels = patches.shape
        nodes = patches.reshape(batch, -1, channels)
        u = ops.average_pool(uncertainty, uncertainty.shape[1] // rows).reshape(batch, -1)
        valid = extent.mask(patches).reshape(batch, -1)

        def graph(nodes: Nodes, attributes: tuple[Uncertainty, Valid]) -> Hop:
            if self.edges == "local":
                grid = ops.Grid(rows, columns, self.neighbours)
                return graphs.local(self.rule, *attributes, grid)
            if self.edges == "nearest":
                return graphs.nearest(self.rule, *attributes, nodes)
            return graphs.all_pairs(self.rule, *attributes)

        widths = itertools.pairwise((channels, channels, self.features, self.features))
        layers = [self.param(f"layer{i}", lecun_normal, pair) for i, pair in enumerate(widths, 1)]
        nodes = ops.graph_convolutions(graph, nodes, (u, valid), layers)
        return extent.clear(Gate(name="gate")(nodes.reshape(batch, rows, columns, -1)))
