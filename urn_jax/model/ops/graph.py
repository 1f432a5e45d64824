"""Message passing on a grid of nodes, and graph convolutions. The only file that imports jraph."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import jraph
import numpy as np
from jaxtyping import Array, Float

from urn_jax.model.ops.dispatch import Operation

Nodes = Float[Array, "nodes channels"]
NodeBatch = Float[Array, "batch nodes channels"]
EdgeWeights = Float[Array, " edges"]
Hop = Callable[[Nodes], Nodes]
"""The product of one graph's normalised adjacency matrix with its nodes' features."""

# The self-loop, then pairs of opposite directions.
_OFFSETS = ((0, 0), (0, 1), (0, -1), (1, 0), (-1, 0), (1, 1), (-1, -1), (1, -1), (-1, 1))


class Grid(NamedTuple):
    """A graph in which each node receives from itself and from its 4 or 8 `neighbours`.

    Edges are numbered by direction, and then by receiver. Where a neighbour would lie off the
    grid, the node itself sends, and that edge must be given a weight of zero.
    """

    rows: int
    columns: int
    neighbours: int

    @property
    def size(self) -> int:
        return self.rows * self.columns

    def senders(self) -> np.ndarray:
        """The node that each edge comes from."""
        y, x = np.divmod(np.arange(self.size, dtype=np.int32), self.columns)
        dy, dx = np.array(_OFFSETS[: self.neighbours + 1], np.int32).T[..., None]
        on_grid = (y + dy >= 0) & (y + dy < self.rows) & (x + dx >= 0) & (x + dx < self.columns)
        return ((y + dy * on_grid) * self.columns + x + dx * on_grid).ravel()

    def receivers(self) -> np.ndarray:
        """The node that each edge goes to."""
        return np.tile(np.arange(self.size, dtype=np.int32), self.neighbours + 1)

    def opposites(self) -> np.ndarray:
        """For each edge, the number of the edge that runs the other way."""
        senders = self.senders()
        direction = np.arange(senders.size, dtype=np.int32) // self.size
        back = np.where(senders == self.receivers(), direction, ((direction - 1) ^ 1) + 1)
        return back * self.size + senders

    def on_edges(self, function: Callable[[Any, Any], Array], nodes: jraph.ArrayTree) -> Array:
        """`function(sender, receiver)` of the nodes' features, for every edge."""
        graph = jraph.GraphsTuple(
            nodes=nodes,
            edges=None,
            senders=jnp.asarray(self.senders()),
            receivers=jnp.asarray(self.receivers()),
            globals=None,
            n_node=jnp.array([self.size]),
            n_edge=jnp.array([self.size * (self.neighbours + 1)]),
        )
        network = jraph.GraphNetwork(lambda _, i, j, __: function(i, j), update_node_fn=None)
        return network(graph).edges


@Operation
def sum_incoming(grid: Grid, edges: Array) -> Array:
    """For each node, the sum over the edges that it receives."""
    return jraph.segment_sum(edges, grid.receivers(), grid.size)


@sum_incoming.fast_form
def _sum_directions(grid: Grid, edges: Array) -> Array:
    """Each node has one edge from each direction, so no scatter is needed."""
    return functools.reduce(jnp.add, jnp.split(edges, grid.neighbours + 1))


@Operation
def propagate(grid: Grid, weights: EdgeWeights, nodes: Nodes) -> Nodes:
    """y_j = Σ_i w_ij x_i, over the edges i→j."""
    return sum_incoming(grid, grid.on_edges(lambda sender, _: weights[:, None] * sender, nodes))


def _propagate_backward(
    grid: Grid, saved: tuple[EdgeWeights, Nodes], grad: Nodes
) -> tuple[EdgeWeights, Nodes]:
    """The nodes' gradient is a pass over the reversed graph, which needs no scatter either."""
    weights, nodes = saved
    to_weights = (nodes[grid.senders()] * grad[grid.receivers()]).sum(-1)
    return to_weights, propagate.textbook(grid, weights[grid.opposites()], grad)


_propagate = jax.custom_vjp(propagate.textbook, nondiff_argnums=(0,))
_propagate.defvjp(lambda grid, w, x: (propagate.textbook(grid, w, x), (w, x)), _propagate_backward)
propagate.fast_form(_propagate)


@Operation
def graph_convolutions(
    graph: Callable[..., Hop], nodes: NodeBatch, attributes: Any, layers: Sequence[Array]
) -> NodeBatch:
    """b ← Â b T, for each matrix T of `layers` in turn.

    `graph(nodes, attributes)` is given one image's share of both, and makes its product with Â.
    """

    def of_one(b: Nodes, attributes: Any) -> Nodes:
        hop = graph(b, attributes)
        for layer in layers:
            b = hop(b) @ layer.astype(b.dtype)
        return b

    return jax.vmap(of_one)(nodes, attributes)


@graph_convolutions.fast_form
def _hops_before_products(
    graph: Callable[..., Hop], nodes: NodeBatch, attributes: Any, layers: Sequence[Array]
) -> NodeBatch:
    """With no activation between the layers, this is Âⁿ b (T₁ … Tₙ). So all hops run at the
    narrow width, and the products go in the cheapest order."""

    def hops(b: Nodes, attributes: Any) -> Nodes:
        hop = graph(b, attributes)
        return jnp.asarray(jax.lax.fori_loop(0, len(layers), lambda _, y: hop(y), b))

    flat = jax.vmap(hops)(nodes, attributes).reshape(-1, nodes.shape[-1])
    product = jnp.linalg.multi_dot([flat, *(layer.astype(nodes.dtype) for layer in layers)])
    return product.reshape(*nodes.shape[:2], -1)
