"""Each rewritten operation against its plain form, gradient included."""

import functools

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

from tests.helpers import assert_trees_close, jittered
from urn_jax.model import layers
from urn_jax.model.decoder import DecoderBlock, with_merged_kernels
from urn_jax.model.ops import convolution, pooling
from urn_jax.model.padding import Extent

LAYOUT = ("NHWC", "HWIO", "NHWC")


def conv(x, kernel, stride=1, groups=1):
    padding = [(len(kernel) // 2,) * 2] * 2
    return lax.conv_general_dilated(
        x, kernel, (stride,) * 2, padding, dimension_numbers=LAYOUT, feature_group_count=groups
    )


def transposed(x, kernel):
    return lax.conv_transpose(x, kernel[::-1, ::-1], (2, 2), "VALID", dimension_numbers=LAYOUT)


def assert_same_with_gradients(ours, plain, *inputs):
    def run(function):
        def both(*inputs):
            out, pull = jax.vjp(function, *inputs)
            return out, pull(jnp.cos(jnp.arange(out.size, dtype="f")).reshape(out.shape))

        return jax.jit(both)(*inputs)

    for got, expected in zip(run(ours), run(plain), strict=True):
        assert_trees_close(got, expected)


def normal(rng, *shape):
    return rng.standard_normal(shape, np.float32)


@pytest.mark.parametrize(("size", "stride"), [(1, 1), (1, 2), (3, 1), (3, 2), (5, 2), (7, 2)])
@pytest.mark.parametrize("channels", [3, 40])
def test_convolve(rng, size, stride, channels):
    assert_same_with_gradients(
        lambda x, k: convolution.convolve(x, k, stride),
        lambda x, k: conv(x, k, stride),
        normal(rng, 2, 8, 6, channels),
        normal(rng, size, size, channels, 32),
    )


@pytest.mark.parametrize(("size", "stride"), [(3, 1), (3, 2), (5, 2)])
@pytest.mark.parametrize("height", [2, 8, 14])
def test_convolve_in_winograds_form(rng, monkeypatch, size, stride, height):
    monkeypatch.setattr(convolution, "_MUCH_WORK", 0)
    x, kernel = normal(rng, 2, height, 10, 64), normal(rng, size, size, 64, 72) / 24
    ours = functools.partial(convolution.convolve, stride=stride)
    assert_same_with_gradients(ours, functools.partial(conv, stride=stride), x, kernel)
    assert jax.jit(ours).lower(x, kernel).as_text().count("stablehlo.convolution") == 6


def test_depthwise(rng):
    assert_same_with_gradients(
        convolution.depthwise,
        lambda x, k: conv(x, k[:, :, None], groups=5),
        normal(rng, 2, 4, 6, 5),
        normal(rng, 3, 3, 5),
    )


def test_max_pool(rng):
    assert_same_with_gradients(
        pooling.max_pool,
        lambda x: nn.max_pool(x, (3, 3), (2, 2), ((1, 1), (1, 1))),
        np.abs(normal(rng, 2, 8, 6, 3)),
    )


def test_batch_norm_in_training(rng):
    x, ours = 3 + normal(rng, 3, 4, 6, 5), layers.BatchNorm(True)
    plain = nn.BatchNorm(False, momentum=0.9)
    variables = jittered(plain.init(jax.random.key(0), x))
    expected = plain.apply(variables, x, mutable=["batch_stats"])
    assert_trees_close(ours.apply(variables, x, Extent(None), mutable=["batch_stats"]), expected)


@pytest.mark.parametrize(("deep", "width", "groups"), [(6, 16, 16), (32, 64, 32)])
def test_decoder_block_is_figure_11(rng, deep, width, groups):
    block, extent = DecoderBlock(width, False, layers.no_dropout, 0), Extent(None)
    x, skip = normal(rng, 2, 3, 4, deep), normal(rng, 2, 6, 8, 5)
    variables = jittered(block.lazy_init(jax.random.key(0), x, skip, extent))

    def ours(params, x):
        return block.apply({**variables, "params": params}, x, skip, extent)

    def plain(p, x):
        def bn(name, y):
            stats = variables["batch_stats"][name]
            return nn.BatchNorm(True).apply({"params": p[name], "batch_stats": stats}, y)

        joined = jnp.concatenate([transposed(x, p["upsample"]), skip], -1)
        main = bn("bn2", conv(nn.relu(bn("bn1", conv(joined, p["conv1"]))), p["conv2"]["kernel"]))
        side = joined @ p["shortcut"] + p["shortcut_bias"]
        return nn.relu(
            main + nn.GroupNorm(groups, epsilon=1e-5).apply({"params": p["shortcut_gn"]}, side)
        )

    assert_same_with_gradients(ours, plain, variables["params"], x)
    stored = with_merged_kernels({"params": {"decoder0": variables["params"]}})["merged"]
    merged = block.apply({**variables, "merged": stored["decoder0"]}, x, skip, extent)
    assert_trees_close(merged, plain(variables["params"], x))
