import jax
import numpy as np
import pytest
from scipy.ndimage import correlate
from scipy.special import softmax

from tests.helpers import assert_trees_close, jittered
from urn_jax.model.padding import Extent
from urn_jax.model.uema import UEMA


def pool(x, size):
    return x.reshape(len(x) // size, size, -1, size, x.shape[-1]).mean((1, 3))


@pytest.mark.parametrize(("size", "gated"), [(1, False), (2, True)])
def test_matches_equations_4_to_6(rng, size, gated):
    x, u = rng.standard_normal((1, 6, 8, 5), np.float32), rng.random((1, 12, 16, 1), np.float32)
    module = UEMA(size, train=False, gated=gated)
    variables = jax.device_get(jittered(module.lazy_init(jax.random.key(0), x, u, Extent(None))))
    p = variables["params"]

    def bn(name, y):
        stats = variables["batch_stats"][name]
        return (y - stats["mean"]) / np.sqrt(stats["var"] + 1e-5) * p[name]["scale"] + p[name][
            "bias"
        ]

    plain = pool(x[0], size)
    enhanced = bn("enhance_bn", plain + pool(u[0], 2 * size) @ p["lift"]).reshape(-1, 5)
    tokens = plain.reshape(-1, 5)
    scores = (enhanced @ p["query"]) @ (tokens @ p["key"]).T / np.sqrt(5)
    z = (softmax(scores, 1) @ tokens @ p["value"]).reshape(plain.shape)
    y = bn("refine_bn", np.maximum(z, 0))
    for kernel in p["depthwise"]:
        y = np.stack([correlate(y[..., c], kernel[..., c], mode="constant") for c in range(5)], -1)
    gate = p["gate"]["scale"] if gated else 1
    expected = x[0] + ((z + y) * gate).repeat(size, 0).repeat(size, 1)
    assert_trees_close(jax.jit(module.apply)(variables, x, u, Extent(None))[0], expected)
