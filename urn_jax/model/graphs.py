"""The graphs that Table 5 sets against UGGC's local one (Fig. 9). Each gives one hop of Eq. 3."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

Nodes = Float[Array, "nodes channels"]
Uncertainty = Float[Array, " nodes"]
Valid = Bool[Array, " nodes"]
Hop = Callable[[Nodes], Nodes]

NEAREST = 9
_CHUNK = 256


class EdgeRule(NamedTuple):
    """Eq. 1, and its variants."""

    directed: bool = True
    weighted: bool = True

    def __call__(self, sender: Array, receiver: Array) -> Array:
        """The weight of an edge between two different nodes, from their uncertainties."""
        gap = receiver - sender
        kept = gap > 0 if self.directed else jnp.ones_like(gap, bool)
        return jnp.where(kept, jnp.abs(gap) if self.weighted else 1.0, 0.0)


def _normalized(receive: Hop, valid: Valid) -> Hop:
    """D^-½ (A + I) D^-½, given the product with A."""
    scale = jax.lax.rsqrt(1 + receive(valid[:, None].astype(jnp.float32)))

    def hop(nodes: Nodes) -> Nodes:
        sent = scale * nodes * valid[:, None]
        return (scale * (sent + receive(sent))).astype(nodes.dtype)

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

    return _normalized(receive, valid)


def nearest(rule: EdgeRule, u: Uncertainty, valid: Valid, features: Nodes) -> Hop:
    """Every node joined to the `NEAREST` others by features, found a chunk at a time."""
    features, numbers = jax.lax.stop_gradient(features.astype(jnp.float32)), jnp.arange(len(u))
    offsets = jnp.where(valid, jnp.square(features).sum(1) / 2, jnp.inf)

    def senders_of(j: Array) -> Array:
        closeness = jnp.where(numbers == j, -jnp.inf, features @ features[j] - offsets)
        return jax.lax.top_k(closeness, min(NEAREST, len(u)))[1]

    senders = jax.lax.map(senders_of, numbers, batch_size=min(_CHUNK, len(u)))
    weights = rule(u[senders], u[:, None]) * (senders != numbers[:, None])
    return _normalized(lambda nodes: (weights[..., None] * nodes[senders]).sum(1), valid)
