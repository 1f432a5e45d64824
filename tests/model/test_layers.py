"""Our layers against Flax's own."""

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import pytest

from tests.helpers import assert_trees_close, jittered
from urn_jax.model import layers, with_merged_kernels
from urn_jax.model.decoder import DecoderBlock
from urn_jax.model.padding import Extent


def test_batch_norm_in_training(rng):
    x, ours = 3 + rng.standard_normal((3, 4, 6, 5), np.float32), layers.BatchNorm(True)
    plain = nn.BatchNorm(False, momentum=0.9)
    variables = jittered(plain.init(jax.random.key(0), x))
    expected = plain.apply(variables, x, mutable=["batch_stats"])
    assert_trees_close(ours.apply(variables, x, Extent(None), mutable=["batch_stats"]), expected)


@pytest.mark.parametrize(("deep", "width", "groups"), [(6, 16, 16), (32, 64, 32)])
def test_decoder_block_is_figure_11(rng, deep, width, groups):
    block, extent = DecoderBlock(width, False, layers.no_dropout, 0), Extent(None)
    x, skip = (rng.standard_normal(s, np.float32) for s in ((2, 3, 4, deep), (2, 6, 8, 5)))
    variables = jittered(block.lazy_init(jax.random.key(0), x, skip, extent))
    p = variables["params"]

    def conv(y, kernel):
        return nn.Conv(width, (3, 3), use_bias=False).apply({"params": {"kernel": kernel}}, y)

    def bn(name, y):
        stats = variables["batch_stats"][name]
        return nn.BatchNorm(True).apply({"params": p[name], "batch_stats": stats}, y)

    upsampled = jnp.einsum("nhwi,abio->nhawbo", x, p["upsample"]).reshape(2, 6, 8, deep)
    joined = jnp.concatenate([upsampled, skip], -1)
    main = bn("bn2", conv(nn.relu(bn("bn1", conv(joined, p["conv1"]))), p["conv2"]["kernel"]))
    side = joined @ p["shortcut"] + p["shortcut_bias"]
    side = nn.GroupNorm(groups, epsilon=1e-5).apply({"params": p["shortcut_gn"]}, side)

    merged = with_merged_kernels({"params": {"decoder0": p}})["merged"]["decoder0"]
    for given in (variables, {**variables, "merged": merged}):
        assert_trees_close(jax.jit(block.apply)(given, x, skip, extent), nn.relu(main + side))
