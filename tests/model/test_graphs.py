"""Every graph of Table 5 against its dense matrix."""

import itertools

import jax
import numpy as np
import pytest
from scipy.spatial.distance import cdist

from tests.helpers import assert_trees_close
from urn_jax.model import graphs, ops
from urn_jax.model.graphs import EdgeRule


@pytest.mark.parametrize("edges", ["local", "all", "nearest"])
@pytest.mark.parametrize(
    "rule", [EdgeRule(*pair) for pair in itertools.product((True, False), repeat=3)], ids=str
)
def test_one_hop_is_eq_3(rng, edges, rule):
    grid, nodes = ops.Grid(4, 6, 4), rng.standard_normal((24, 3), np.float32)
    u, valid = rng.integers(8, size=24).astype("f") / 8, np.arange(24) % 6 < 5
    places, distances = np.argwhere(np.ones((4, 6)))[valid], cdist(nodes[valid], nodes[valid])
    joined = {
        "local": cdist(places, places) == 1,
        "all": distances > 0,
        "nearest": (distances > 0) & (distances <= np.sort(distances)[:, [graphs.NEAREST]]),
    }[edges]
    gap = u[valid, None] - u[valid]
    a = joined * (gap > 0 if rule.directed else 1) * (abs(gap) if rule.weighted else 1) + np.eye(20)

    def hop(x, u, valid):
        return {
            "local": lambda: graphs.local(rule, u, valid, grid),
            "all": lambda: graphs.all_pairs(rule, u, valid),
            "nearest": lambda: graphs.nearest(rule, u, valid, x),
        }[edges]()(x)

    kept = a if rule.loops else a - np.eye(20)
    expected = kept / np.sqrt(np.outer(a.sum(1), a.sum(1))) @ nodes[valid]
    assert_trees_close(np.asarray(jax.jit(hop)(nodes, u, valid))[valid], expected)
