"""The three graphs of Fig. 9: UGGC's local one (Eq. 1 and 2), and those that Table 5 compares.

Each function returns the product with Eq. 3's Â = D^-½ (A + I) D^-½, where D holds the in-degrees
of A + I. Nodes that are not `valid` lie in the padding, and send nothing.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float

from urn_jax.model import ops
from urn_jax.model.ops.graph import EdgeWeights, Hop, Nodes

Uncertainty = Float[Array, " nodes"]
Valid = Bool[Array, " nodes"]

NEAREST = 9
"""The k of the kNN graph, as in Vision GNN, which the paper cites for it."""
# Nodes whose distances to all others are held at once.
_CHUNK = 256


class EdgeRule(NamedTuple):
    """Eq. 1: the edge i→j weighs max(u_j − u_i, 0), so the uncertain node receives.

    If not `directed`, it weighs |u_j − u_i|. If not `weighted`, each edge that is kept weighs 1.
    Without `loops`, Â loses its diagonal, and so gives a node only what its neighbours send.
    """

    directed: bool = True
    weighted: bool = True
    loops: bool = True

    def __call__(self, sender: Array, receiver: Array) -> Array:
        """The weight of an edge between two different nodes, from their uncertainties."""
        gap = receiver - sender
        kept = jnp.where(self.directed, gap > 0, True)
        return kept * jnp.where(self.weighted, jnp.abs(gap), 1.0)


def local_weights(rule: EdgeRule, u: Uncertainty, valid: Valid, grid: ops.Grid) -> EdgeWeights:
    """The entry of Â for each edge of the grid."""
    senders, receivers = grid.senders(), grid.receivers()
    adjacent, identity = senders != receivers, np.arange(len(senders)) < grid.size
    e = grid.on_edges(lambda i, j: rule(i["u"], j["u"]) * i["valid"], {"u": u, "valid": valid})
    scale = jax.lax.rsqrt(1 + ops.sum_incoming(grid, e * adjacent))
    a = e * adjacent + identity * rule.loops
    return grid.on_edges(lambda i, j: i * a * j, scale)


def local(rule: EdgeRule, u: Uncertainty, valid: Valid, grid: ops.Grid) -> Hop:
    """Eq. 2: each node is joined to the adjacent ones only."""
    weights = local_weights(rule, u, valid, grid)
    return lambda nodes: ops.propagate(grid, weights.astype(nodes.dtype), nodes)


def _normalized(receive: Hop, valid: Valid, loops: bool) -> Hop:
    """The product with Â, given the product with A."""
    scale = jax.lax.rsqrt(1 + receive(valid[:, None].astype(jnp.float32)))

    def hop(nodes: Nodes) -> Nodes:
        sent = scale * nodes * valid[:, None]
        return (scale * (loops * sent + receive(sent))).astype(nodes.dtype)

    return hop


def all_pairs(rule: EdgeRule, u: Uncertainty, valid: Valid) -> Hop:
    """Every node joined to every other. In order of uncertainty, each sum is a running total."""
    u = u - jnp.where(valid, u, jnp.inf).min()
    order = jnp.argsort(u)
    below, not_above = (jnp.searchsorted(u[order], u, side) for side in ("left", "right"))

    def totals(values: Nodes) -> tuple[Nodes, Nodes]:
        """Over the nodes that are more confident than each, and over those that are less."""
        running = jnp.pad(jnp.cumsum(values[order], 0), ((1, 0), (0, 0)))
        return running[below], running[-1] - running[not_above]

    def receive(nodes: Nodes) -> Nodes:
        surer, less_sure = totals(nodes)
        if not rule.weighted:
            return surer if rule.directed else nodes.sum(0) - nodes
        surer_u, less_sure_u = totals(u[:, None] * nodes)
        inward = u[:, None] * surer - surer_u
        return inward if rule.directed else inward + less_sure_u - u[:, None] * less_sure

    return _normalized(receive, valid, rule.loops)


def nearest(rule: EdgeRule, u: Uncertainty, valid: Valid, features: Nodes) -> Hop:
    """Every node joined to the `NEAREST` others by features, found a chunk at a time."""
    features, numbers = jax.lax.stop_gradient(features.astype(jnp.float32)), jnp.arange(len(u))
    offsets = jnp.where(valid, jnp.square(features).sum(1) / 2, jnp.inf)

    def senders_of(j: Array) -> Array:
        closeness = jnp.where(numbers == j, -jnp.inf, features @ features[j] - offsets)
        return jax.lax.top_k(closeness, min(NEAREST, len(u)))[1]

    senders = jax.lax.map(senders_of, numbers, batch_size=min(_CHUNK, len(u)))
    weights = rule(u[senders], u[:, None]) * (senders != numbers[:, None])
    return _normalized(lambda b: (weights[..., None] * b[senders]).sum(1), valid, rule.loops)
