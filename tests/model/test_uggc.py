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


@pytest.mark.parametrize(("neighbours", "gated"), [(4, False), (8, True)])
@pytest.mark.parametrize(("rows", "columns"), [(3, 5), (1, 4)])
def test_matches_dense_equations(rng, neighbours, gated, rows, columns):
    x = rng.standard_normal((2, 2 * rows, 2 * columns, 3), np.float32)
    u = rng.random((2, 4 * rows, 4 * columns, 1), np.float32)
    module = UGGC(6, False, neighbours, gated=gated)
    variables = jittered(module.lazy_init(jax.random.key(0), x, u, Extent(None)))
    got, p = jax.jit(module.apply)(variables, x, u, Extent(None)), variables["params"]
    for i in range(2):
        a = dense_adjacency(u[i].reshape(rows, 4, columns, 4).mean((1, 3)), neighbours)
        b = x[i].reshape(rows, 2, columns, 2, 3).mean((1, 3)).reshape(-1, 3)
        for layer in ("layer1", "layer2", "layer3"):
            b = a @ b @ np.asarray(p[layer])
        assert_trees_close(
            got[i].reshape(-1, 6), b * (np.asarray(p["gate"]["scale"]) if gated else 1)
        )


def test_self_weights_part_a_node_from_its_neighbours(rng):
    x, u = rng.standard_normal((1, 6, 10, 3), np.float32), rng.random((1, 3, 5, 1), np.float32)
    module = UGGC(6, True, self_weights=True)
    variables = jax.device_get(jittered(module.lazy_init(jax.random.key(0), x, u, Extent(None))))
    got, _ = module.apply(variables, x, u, Extent(None), mutable=["batch_stats"])
    a, p = dense_adjacency(u[0, ..., 0], 4) * (1 - np.eye(15)), variables["params"]
    b = x.reshape(3, 2, 5, 2, 3).mean((1, 3)).reshape(-1, 3)
    for i in (1, 2, 3):
        b = a @ b @ p[f"layer{i}"] + b @ p[f"self{i}"]
        b = (b - b.mean(0)) / np.sqrt(b.var(0) + 1e-5) * p[f"bn{i}"]["scale"] + p[f"bn{i}"]["bias"]
    assert_trees_close(got.reshape(-1, 6), b)


@pytest.mark.parametrize(("spread", "low", "high"), [(1, 0.15, 0.4), (0.002, 0, 0.002)])
def test_the_neighbours_share_follows_the_range_of_the_uncertainty(rng, spread, low, high):
    """Under the paper's measure y_u hardly leaves 0.5, and the graph is nearly the identity."""
    u = 0.5 + spread * rng.random((1, 4, 6, 1), np.float32)
    shown = np.where(np.arange(6)[:, None] < 5, u, 9)  # The last column is padding.
    extent = Extent.of(np.array([[8, 10]]), 8, 2)
    share = UGGC(6, False).neighbours_share(np.zeros((1, 8, 12, 3), "f"), shown, extent)
    a = dense_adjacency(u[0, :, :5, 0], 4)
    assert share == pytest.approx(1 - a.trace() / a.sum(), rel=1e-3)
    assert low < share < high


def test_information_flows_only_from_confident_to_uncertain(rng):
    grid, u = Grid(4, 5, 4), rng.random(20, np.float32)
    hop = graphs.local(graphs.EdgeRule(), u, np.ones(20, bool), grid)
    # Column i is what a signal at node i alone does to every node.
    influence = np.array(hop(jnp.eye(20)))
    np.fill_diagonal(influence, 0)
    receivers, senders = np.nonzero(influence)
    assert len(senders) == 4 * 4 + 3 * 5
    assert (u[senders] < u[receivers]).all()
