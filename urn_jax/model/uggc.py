"""Uncertainty-Guided Graph Convolution (Eq. 1–3). The only file that imports jraph.

Every node has the same number of incoming edges, so the edge list depends on the grid alone, and
summing over it is a reshape. A neighbour that would lie off the grid is the node itself, with
weight zero.
"""

import functools
import itertools
from typing import NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import jraph
import numpy as np
from jaxtyping import Array, Bool, Float

from urn_jax.model import graphs
from urn_jax.model.graphs import EdgeRule, Nodes
from urn_jax.model.layers import Gate, lecun_normal
from urn_jax.model.ops.pooling import average_pool
from urn_jax.model.padding import Extent, Map

Weights = Float[Array, " edges"]

# The self-loop, then pairs of opposite directions.
_OFFSETS = ((0, 0), (0, 1), (0, -1), (1, 0), (-1, 0), (1, 1), (-1, -1), (1, -1), (-1, 1))


class Grid(NamedTuple):
    """Eq. 2: patches are joined to adjacent patches only."""

    rows: int
    columns: int
    neighbours: int

    @property
    def size(self) -> int:
        return self.rows * self.columns

    def senders(self) -> np.ndarray:
        """For each direction and each receiver, the node that sends."""
        y, x = np.divmod(np.arange(self.size, dtype=np.int32), self.columns)
        dy, dx = np.array(_OFFSETS[: self.neighbours + 1], np.int32).T[..., None]
        on_grid = (y + dy >= 0) & (y + dy < self.rows) & (x + dx >= 0) & (x + dx < self.columns)
        return (y + dy * on_grid) * self.columns + x + dx * on_grid

    def opposites(self) -> np.ndarray:
        """For each edge, the number of the edge that runs the other way."""
        senders = self.senders()
        direction, receiver = np.indices(senders.shape, np.int32)
        back = np.where(senders == receiver, direction, ((direction - 1) ^ 1) + 1)
        return (back * self.size + senders).ravel()

    def graph(self, nodes: jraph.ArrayTree, edges: Array | None = None) -> jraph.GraphsTuple:
        senders = self.senders().ravel()
        receivers = np.arange(senders.size, dtype=np.int32) % self.size
        return jraph.GraphsTuple(
            nodes=nodes,
            edges=edges,
            senders=jnp.asarray(senders),
            receivers=jnp.asarray(receivers),
            globals=None,
            n_node=jnp.array([self.size]),
            n_edge=jnp.array([senders.size]),
        )


def _sum_incoming(edges: Array, receivers: Array, count: int) -> Array:
    """`jraph.segment_sum` for a `Grid`'s edges, without the scatter."""
    return functools.reduce(jnp.add, jnp.split(edges, len(edges) // count))


def adjacency(
    grid: Grid,
    uncertainty: Float[Array, " nodes"],
    valid: Bool[Array, " nodes"],
    rule: EdgeRule = EdgeRule(),
) -> Weights:
    """Eq. 1 with Eq. 3's normalisation: D^-½ (A + I) D^-½, as a weight for each edge.

    The edge i→j weighs max(u_j − u_i, 0): the uncertain node receives from the confident one.
    """
    loops = np.arange(grid.size * (grid.neighbours + 1)) < grid.size
    real = (grid.senders() != np.arange(grid.size)).ravel()
    weigh = jraph.GraphNetwork(
        update_edge_fn=lambda _, i, j, __: rule(i["u"], j["u"]) * (real & i["valid"]) + loops,
        update_node_fn=lambda _, sent, degree, __: jax.lax.rsqrt(degree),
        aggregate_edges_for_nodes_fn=_sum_incoming,
    )
    normalize = jraph.GraphNetwork(lambda weight, i, j, _: i * weight * j, update_node_fn=None)
    return normalize(weigh(grid.graph({"u": uncertainty, "valid": valid}))).edges


def _pass_messages(grid: Grid, weights: Weights, nodes: Nodes) -> Nodes:
    network = jraph.GraphNetwork(
        update_edge_fn=lambda weight, sender, _, __: weight[:, None] * sender,
        update_node_fn=lambda _, sent, received, __: received,
        aggregate_edges_for_nodes_fn=_sum_incoming,
    )
    return network(grid.graph(nodes, weights)).nodes


@functools.partial(jax.custom_vjp, nondiff_argnums=(0,))
def propagate(grid: Grid, weights: Weights, nodes: Nodes) -> Nodes:
    """Each node's weighted sum of its senders. The gradient runs the reversed graph."""
    return _pass_messages(grid, weights, nodes)


def _propagate_backward(
    grid: Grid, saved: tuple[Weights, Nodes], grad: Nodes
) -> tuple[Weights, Nodes]:
    weights, nodes = saved
    to_weights = (nodes[grid.senders()] * grad).sum(-1).ravel()
    return to_weights, _pass_messages(grid, weights[grid.opposites()], grad)


propagate.defvjp(lambda grid, w, x: (_pass_messages(grid, w, x), (w, x)), _propagate_backward)


class UGGC(nn.Module):
    """Three graph convolutions (Eq. 3) over the 2×2 patches of `x`, behind a gate."""

    features: int
    neighbours: int = 4
    edges: str = "local"
    rule: EdgeRule = EdgeRule()

    @nn.compact
    def __call__(self, x: Map, uncertainty: Map, extent: Extent) -> Map:
        patches = average_pool(x, 2)
        batch, rows, columns, channels = patches.shape
        grid = Grid(rows, columns, self.neighbours)
        uncertainty = average_pool(uncertainty, uncertainty.shape[1] // rows)

        def hops(nodes: Nodes, u: Array, valid: Array) -> Nodes:
            if self.edges == "local":
                weights = adjacency(grid, u, valid, self.rule).astype(x.dtype)
                hop: graphs.Hop = functools.partial(propagate, grid, weights)
            elif self.edges == "nearest":
                hop = graphs.nearest(self.rule, u, valid, nodes)
            else:
                hop = graphs.all_pairs(self.rule, u, valid)
            # No activation separates the layers, so all three hops can run at the narrow width.
            return jnp.asarray(jax.lax.fori_loop(0, 3, lambda _, y: hop(y), nodes))

        per_node = uncertainty.reshape(batch, -1), extent.mask(patches).reshape(batch, -1)
        nodes = jax.vmap(hops)(patches.reshape(batch, -1, channels), *per_node)
        widths = itertools.pairwise((channels, channels, self.features, self.features))
        layers = [self.param(f"layer{i}", lecun_normal, pair) for i, pair in enumerate(widths, 1)]
        # With many nodes, it is cheaper to multiply the three matrices first.
        factors = [nodes.reshape(-1, channels), *(layer.astype(x.dtype) for layer in layers)]
        nodes = jnp.linalg.multi_dot(factors)
        return extent.clear(Gate(name="gate")(nodes.reshape(batch, rows, columns, -1)))
