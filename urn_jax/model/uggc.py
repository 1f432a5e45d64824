"""Uncertainty-Guided Graph Convolution (Fig. 9d, Eq. 3)."""

import functools
import itertools

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from urn_jax.model import graphs, ops
from urn_jax.model.graphs import EdgeRule
from urn_jax.model.layers import BatchNorm, Gate, lecun_normal
from urn_jax.model.ops.graph import Hop, NodeBatch, Nodes
from urn_jax.model.padding import Extent, Map

PATCH = 2
"""The paper's n_p. It halves the resolution, as the encoder unit beside a UGGC does."""

Attributes = tuple[Array, Array]
"""Each node's uncertainty, and whether it lies in the image."""


def _nodes_of(patches: Map, uncertainty: Map, extent: Extent) -> tuple[NodeBatch, Attributes]:
    batch, rows, _, channels = patches.shape
    u = ops.average_pool(uncertainty, uncertainty.shape[1] // rows).reshape(batch, -1)
    return patches.reshape(batch, -1, channels), (u, extent.mask(patches).reshape(batch, -1))


class UGGC(nn.Module):
    """Three graph convolutions, b ← Â b T (Eq. 3), over the patches of a map.

    Attributes:
        features: Channels of the result.
        train: Whether batch normalisation uses the batch's own statistics.
        neighbours: Adjacent patches of each patch, 4 or 8.
        edges: The pairs of patches that are joined: "local" as in the paper, "nearest" or "all".
        rule: The weight of an edge between such a pair.
        gated: Whether the result passes a `Gate`, which the paper does not have.
        self_weights: Each layer is b ← BN(N b T + b S) instead, where N is Â without its diagonal.
    """

    features: int
    train: bool
    neighbours: int = 4
    edges: str = "local"
    rule: EdgeRule = EdgeRule()
    gated: bool = False
    self_weights: bool = False

    @nn.compact
    def __call__(self, x: Map, uncertainty: Map, extent: Extent) -> Map:
        b = ops.average_pool(x, PATCH)
        nodes, attributes = _nodes_of(b, uncertainty, extent)
        graph = functools.partial(self.graph, b.shape[1:3], not self.self_weights)
        widths = itertools.pairwise((x.shape[-1], x.shape[-1], self.features, self.features))
        layers = [self.param(f"layer{i}", lecun_normal, pair) for i, pair in enumerate(widths, 1)]
        if self.self_weights:
            receive = jax.vmap(lambda nodes, attributes, b: graph(nodes, attributes)(b))
            for i, layer in enumerate(layers, 1):
                received = receive(nodes, attributes, b.reshape(*nodes.shape[:2], -1))
                own = ops.pointwise(b, self.param(f"self{i}", lecun_normal, layer.shape))
                b = own + ops.pointwise(received.reshape(b.shape), layer)
                b = BatchNorm(self.train, name=f"bn{i}")(b, extent)
        else:
            b = ops.graph_convolutions(graph, nodes, attributes, layers).reshape(*b.shape[:3], -1)
        return extent.clear(Gate(name="gate")(b) if self.gated else b)

    @nn.nowrap
    def graph(
        self, shape: tuple[int, ...], loops: bool, nodes: Nodes, attributes: Attributes
    ) -> Hop:
        """The product with Â for one image, whose patches lie on a grid of `shape`."""
        rule = self.rule._replace(loops=loops)
        if self.edges == "local":
            return graphs.local(rule, *attributes, ops.Grid(shape[0], shape[1], self.neighbours))
        if self.edges == "nearest":
            return graphs.nearest(rule, *attributes, nodes)
        return graphs.all_pairs(rule, *attributes)

    @nn.nowrap
    def neighbours_share(self, x: Map, uncertainty: Map, extent: Extent) -> Float[Array, " batch"]:
        """The share of each image's Â that is off its diagonal. At 0, no node hears another."""
        patches = ops.average_pool(x, PATCH)

        def total(loops: bool, nodes: Nodes, attributes: Attributes) -> Array:
            ones = attributes[1][:, None].astype(jnp.float32)
            return (ones * self.graph(patches.shape[1:3], loops, nodes, attributes)(ones)).sum()

        share = jax.vmap(lambda *one: total(False, *one) / total(True, *one))
        return jnp.asarray(share(*_nodes_of(patches, uncertainty, extent)))
