"""Each fast form against its textbook form, gradient included."""

import dataclasses
import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from tests.helpers import PAPER_LIKE, assert_trees_close, fresh, jittered
from urn_jax.model import Stage2, ops
from urn_jax.model.ops import correlation, dispatch


def assert_forms_agree(function, *inputs):
    def with_gradients(*inputs):
        out, pull = jax.vjp(function, *inputs)
        return out, pull(jnp.cos(jnp.arange(out.size, dtype="f")).reshape(out.shape))

    def lowered(kind):
        with dispatch.forms(kind):
            return jax.jit(with_gradients).lower(*inputs)

    textbook = lowered(dispatch.TEXTBOOK)
    others = {form.as_text(): form for form in map(lowered, (dispatch.CPU, dispatch.ACCELERATOR))}
    others.pop(textbook.as_text(), None)
    assert others
    expected = textbook.compile()(*inputs)
    for form in others.values():
        for ours, theirs in zip(form.compile()(*inputs), expected, strict=True):
            assert_trees_close(ours, theirs)


def normal(rng, *shape):
    return rng.standard_normal(shape, np.float32)


@pytest.mark.parametrize(
    ("size", "stride", "channels"),
    [(1, 1, 3), (1, 2, 3), (3, 1, 40), (3, 2, 3), (3, 2, 40), (5, 2, 40), (7, 2, 3), (7, 2, 40)],
)
def test_convolve(rng, size, stride, channels):
    x, kernel = normal(rng, 2, 8, 6, channels), normal(rng, size, size, channels, 32)
    assert_forms_agree(functools.partial(ops.convolve, stride=stride), x, kernel)


@pytest.mark.parametrize(("size", "stride"), [(3, 1), (3, 2), (5, 2)])
@pytest.mark.parametrize("height", [2, 8, 14])
def test_convolve_in_winograds_form_on_a_cpu_only(rng, monkeypatch, size, stride, height):
    monkeypatch.setattr(correlation, "_MUCH_WORK", 0)
    x, kernel = normal(rng, 2, height, 10, 64), normal(rng, size, size, 64, 72) / 24
    convolve = functools.partial(ops.convolve, stride=stride)
    assert_forms_agree(convolve, x, kernel)
    for kind, count in ((dispatch.CPU, 6), (dispatch.ACCELERATOR, 1)):
        with dispatch.forms(kind):
            text = jax.jit(convolve).lower(x, kernel).as_text()
        assert text.count("stablehlo.convolution") == count


@pytest.mark.parametrize("taps", [(), (3, 3)])
@pytest.mark.parametrize("skipped", [0, 5])
def test_convolve_joined(rng, taps, skipped):
    skip = normal(rng, 2, 6, 8, skipped) if skipped else None
    joined = ops.Joined(normal(rng, 2, 3, 4, 16), normal(rng, 2, 2, 16, 12), skip)
    assert_forms_agree(ops.convolve_joined, joined, normal(rng, *taps, 12 + skipped, 16))


def test_depthwise(rng):
    assert_forms_agree(ops.depthwise, normal(rng, 2, 4, 6, 5), normal(rng, 3, 3, 5))


def test_max_pool(rng):
    assert_forms_agree(ops.max_pool, np.abs(normal(rng, 2, 8, 6, 3)))


@pytest.mark.parametrize("positions", [20, 600])
def test_attend(rng, positions):
    valid = rng.random((2, positions)) < 0.7
    assert_forms_agree(lambda *qkv: ops.attend(*qkv, valid), *normal(rng, 3, 2, positions, 4))


def test_attend_in_bfloat16_to_thousands_of_keys_which_a_gpu_fuses(rng):
    inputs = normal(rng, 3, 1, 2048, 16)

    def total(attend, dtype):
        return lambda *qkv: jnp.sin(attend(*(x.astype(dtype) for x in qkv), None)).sum(dtype="f")

    ours = jax.jit(jax.grad(total(ops.attend, "bfloat16"), (0, 1, 2)))(*inputs)
    exact = jax.jit(jax.grad(total(ops.attend.textbook, "f"), (0, 1, 2)))(*inputs)
    assert np.linalg.norm(np.subtract(ours, exact)) < 0.03 * np.linalg.norm(exact)


@pytest.mark.parametrize("neighbours", [4, 8])
def test_propagate(rng, neighbours):
    grid = ops.Grid(3, 4, neighbours)
    weights = normal(rng, 12 * (neighbours + 1))
    assert_forms_agree(functools.partial(ops.propagate, grid), weights, normal(rng, 12, 3))


def test_graph_convolutions(rng):
    assert_forms_agree(
        functools.partial(ops.graph_convolutions, lambda _, a: lambda nodes: a @ nodes),
        normal(rng, 2, 7, 3),
        normal(rng, 2, 7, 7),
        [normal(rng, 3, 3), normal(rng, 3, 5), normal(rng, 5, 5)],
    )


def test_a_whole_network_in_textbook_forms_agrees_and_has_forward_derivatives(rng):
    """Forward mode along a direction must equal the fast forms' gradient times that direction."""
    stage = Stage2(dataclasses.replace(PAPER_LIKE, remat=True))
    variables = jittered(fresh(PAPER_LIKE, 2))
    images = rng.integers(256, size=(1, 16, 24, 3), dtype=np.uint8)
    coarse, uncertainty, direction = rng.random((3, 1, 16, 24), np.float32)

    def total(coarse):
        return jnp.sin(stage.apply(variables, images, coarse, uncertainty)).sum()

    value, gradient = jax.jit(jax.value_and_grad(total))(coarse)
    with ops.textbook_forms():
        expected = jax.jit(lambda x: jax.jvp(total, (x,), (direction,)))(coarse)
    np.testing.assert_allclose([value, (gradient * direction).sum()], expected, rtol=1e-3)
