import jax
import jax.numpy as jnp
import numpy as np
import pytest

from tests.helpers import assert_trees_close, jittered
from urn_jax.model import graphs
from urn_jax.model.ops import Grid
from urn_jax.model.padding import Extent
from urn_jax.model.uggc import UGGC


def dense_adjacency(u, neighbours):
    """Eq. 1–3 as a matrix whose row j holds what node j receives."""
    y, x = np.divmod(np.arange(u.size), u.shape[1])
    dy, dx = np.abs(y[:, None] - y), np.abs(x[:, None] - x)
    adjacent = dy + dx == 1 if neighbours == 4 else np.maximum(dy, dx) == 1
    a = np.maximum(u.ravel()[:, None] - u.ravel(), 0) * adjacent + np.eye(u.size)
    return a / np.sqrt(np.outer(a.sum(1), a.sum(1)))


@pytest.mark.parametrize("neighbours", [4, 8])
@pytest.mark.parametrize(("rows", "columns"), [(3, 5), (1, 4)])
def test_matches_dense_equations(rng, neighbours, rows, columns):
    x = rng.standard_normal((2, 2 * rows, 2 * columns, 3), np.float32)
    u = rng.random((2, 4 * rows, 4 * columns, 1), np.float32)
    module = UGGC(6, neighbours)
    variables = jittered(module.lazy_init(jax.random.key(0), x, u, Extent(None)))
    got, p = jax.jit(module.apply)(variables, x, u, Extent(None)), variables["params"]
    for i in range(2):
        a = dense_adjacency(u[i].reshape(rows, 4, columns, 4).mean((1, 3)), neighbours)
        b = x[i].reshape(rows, 2, columns, 2, 3).mean((1, 3)).reshape(-1, 3)
        for layer in ("layer1", "layer2", "layer3"):
            b = a @ b @ np.asarray(p[layer])
        assert_trees_close(got[i].reshape(-1, 6), b * np.asarray(p["gate"]["scale"]))


def test_information_flows_only_from_confident_to_uncertain(rng):
    grid, u = Grid(4, 5, 4), rng.random(20, np.float32)
    hop = graphs.local(graphs.EdgeRule(), u, np.ones(20, bool), grid)
    # Column i is what a signal at node i alone does to every node.
    influence = np.array(hop(jnp.eye(20)))
    np.fill_diagonal(influence, 0)
    receivers, senders = np.nonzero(influence)
    assert len(senders) == 4 * 4 + 3 * 5
    assert (u[senders] < u[receivers]).all()
