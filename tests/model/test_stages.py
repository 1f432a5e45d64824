import dataclasses
import functools

import jax
import numpy as np
import pytest
from flax import traverse_util

from tests.helpers import COMPACT_LIKE, PAPER_LIKE, assert_trees_close, fresh, jittered
from urn_jax.model import Architecture, Stage1, Stage2, inherit, initialize
from urn_jax.model.features import high_pass

both_layouts = pytest.mark.parametrize("arch", [PAPER_LIKE, COMPACT_LIKE], ids=["paper", "compact"])
SWITCHED = dataclasses.replace(
    COMPACT_LIKE, gates=False, self_weights=True, own_range=True, uncertainty="shuffled"
)


def inputs(rng, *shape):
    return rng.integers(256, size=(*shape, 3), dtype=np.uint8), *rng.random((2, *shape), np.float32)


@both_layouts
def test_an_untrained_stage_2_with_gates_is_stage_1_without_dropout(rng, arch):
    images, coarse, uncertainty = inputs(rng, 2, 16, 24)
    first = jittered(fresh(arch, 1))
    second = inherit(fresh(arch, 2), first)
    refined = jax.jit(Stage2(arch).apply)(second, images, coarse, uncertainty)
    assert_trees_close(refined, jax.jit(Stage1(arch).apply)(first, images), 1e-5)


def test_without_gates_every_new_weight_learns_from_the_first_step(rng):
    batch = inputs(rng, 2, 16, 24)

    def idle(arch):
        def total(params):
            return Stage2(arch).apply({**fresh(arch, 2), "params": params}, *batch).sum()

        grads = traverse_util.flatten_dict(jax.jit(jax.grad(total))(fresh(arch, 2)["params"]))
        return {path[0] for path, grad in grads.items() if not np.any(grad)}

    assert idle(PAPER_LIKE) == {"uggc0", "uggc1", "uggc2", "uema0", "uema1"}
    assert idle(dataclasses.replace(PAPER_LIKE, gates=False)) == set()


@pytest.mark.parametrize(
    ("backend", "expected"), [("cpu", "float32"), ("gpu", "bfloat16"), ("tpu", "bfloat16")]
)
def test_auto_dtype_follows_the_back_end(rng, monkeypatch, backend, expected):
    variables, arch = fresh(PAPER_LIKE, 1), dataclasses.replace(PAPER_LIKE, dtype="auto")
    monkeypatch.setattr(jax, "default_backend", lambda: backend)
    run = functools.partial(Stage1(arch).apply, capture_intermediates=True)
    _, seen = jax.eval_shape(run, variables, inputs(rng, 1, 8, 8)[0])
    assert seen["intermediates"]["decoder0"]["__call__"][0].dtype == expected
    assert PAPER_LIKE.activation_dtype == "float32"


@pytest.mark.parametrize("arch", [PAPER_LIKE, SWITCHED], ids=["paper", "compact"])
@pytest.mark.parametrize("train", [False, True])
def test_padding_changes_nothing(rng, arch, train):
    """The padding is noise, and in training it must not reach the batch statistics either."""
    padded, sizes = inputs(rng, 2, 32, 40), np.array([[13, 21], [16, 9]])
    variables = jittered(fresh(arch, 2))
    run = jax.jit(lambda *x: Stage2(arch).apply(variables, *x, sizes, train=train, mutable=True))
    (large, stats), (small, same) = run(*padded), run(*(x[:, :16, :24] for x in padded))
    for i, (h, w) in enumerate(sizes):
        assert_trees_close(large[i, :h, :w], small[i, :h, :w])
    assert_trees_close(stats["batch_stats"], same["batch_stats"])


def test_bfloat16_is_close_and_gives_float32(rng):
    variables, batch = jittered(fresh(COMPACT_LIKE, 2)), inputs(rng, 1, 16, 24)
    half = jax.jit(Stage2(dataclasses.replace(COMPACT_LIKE, dtype="bfloat16")).apply)(
        variables, *batch
    )
    assert half.dtype == np.float32
    assert_trees_close(half, jax.jit(Stage2(COMPACT_LIKE).apply)(variables, *batch), 0.08)


def test_paper_size_has_the_papers_modules():
    params = jax.eval_shape(lambda: initialize(Stage2(Architecture()), jax.random.key(0)))["params"]
    widths = [(3, 64), (64, 256), (256, 512), (512, 1024)]
    assert [params[f"uggc{k}"]["layer2"].shape for k in range(4)] == widths
    assert [params[k]["query"].shape[0] for k in sorted(params) if "uema" in k] == [256, 128, 64]
    encoder = [params[f"encoder{k}"] for k in range(4)]
    # torchvision's ResNet-50 without layer4 and fc.
    assert sum(leaf.size for leaf in jax.tree.leaves(encoder)) == 8_543_296


def test_high_pass_sees_a_step_but_not_the_images_border():
    image = np.full((1, 8, 8, 3), 200, np.uint8)
    image[:, :, 3:] = 203
    features = np.array(high_pass(image, np.array([[6, 7]])))[0]
    assert not features[..., 1:3].any()
    np.testing.assert_allclose(features[0, :, 3], [0, 0, 0, 0.75, 0, 0, 0, 0], atol=1e-4)
    np.testing.assert_allclose(features[0, :, 4], [0, 0, 0.75, -0.75, 0, 0, 0, 0], atol=1e-4)


@pytest.mark.parametrize(
    "wrong",
    [
        {"stem_kernel": -1},
        {"stem_kernel": 4},
        {"first_dropout": -1},
        {"depths": (-1, 1, 1)},
        {"decoder_widths": (8, 0, 4)},
    ],
    ids=str,
)
def test_impossible_shapes_are_refused_by_name(wrong):
    with pytest.raises(ValueError, match=f"^{next(iter(wrong))} must"):
        dataclasses.replace(PAPER_LIKE, **wrong)
