import dataclasses
import functools

import jax
import numpy as np
import pytest
from flax import traverse_util

from tests.helpers import PAPER_LIKE, assert_trees_close, fresh
from urn_jax.config import Settings
from urn_jax.config.schema import StageSettings
from urn_jax.model import inherit
from urn_jax.model.ops import dispatch
from urn_jax.training.stages import CoarseStage
from urn_jax.training.steps import Recipe, initial_state, stage1_step, stage2_step
from urn_jax.uncertainty import Sampling

KEY = jax.random.key(0)
RECIPE = Recipe(PAPER_LIKE, Sampling(2), StageSettings(learning_rate=1e-2), steps=100)


@pytest.fixture
def batch(rng):
    images, masks = (
        rng.integers(60, size=(2, 16, 16, 3), dtype=np.uint8),
        np.zeros((2, 16, 16), bool),
    )
    masks[0, :, 5:9] = True
    images[masks] += 150
    return {"images": images, "masks": masks}


def test_every_new_branch_of_stage_2_learns(batch):
    frozen = fresh(PAPER_LIKE, 1)
    start = inherit(fresh(PAPER_LIKE, 2), frozen)
    state, losses = initial_state(RECIPE, start, KEY), []
    step = jax.jit(functools.partial(stage2_step, RECIPE))
    for _ in range(5):
        state, scalars = step(state, batch, frozen)
        losses.append(scalars["loss"])
    before, after = (traverse_util.flatten_dict(v["params"]) for v in (start, state.variables))
    assert [path for path in before if np.array_equal(before[path], after[path])] == []
    assert after["mix",][-1].any(), "the coarse mask is never used"
    assert losses[-1] < losses[0]


def test_remat_changes_no_update(batch):
    def first_step(remat):
        recipe = dataclasses.replace(RECIPE, arch=dataclasses.replace(PAPER_LIKE, remat=remat))
        state = initial_state(recipe, fresh(PAPER_LIKE, 1), KEY)
        state, scalars = jax.jit(functools.partial(stage1_step, recipe))(state, batch)
        return scalars, state.opt_state, state.variables["batch_stats"]

    for got, expected in zip(first_step(True), first_step(False), strict=True):
        assert_trees_close(got, expected)


@pytest.mark.parametrize(("given", "used"), [(None, True), (False, False)])
def test_the_papers_network_is_recomputed_on_a_cpu_unless_told(given, used):
    settings = Settings.of({"model.remat": given})
    assert CoarseStage(settings, 8).recipe.arch.remat == (used and jax.default_backend() == "cpu")


def test_schedule():
    assert [float(RECIPE.schedule(s)) for s in (0, 99)] == pytest.approx([1e-2] * 2)
    shaped = dataclasses.replace(
        RECIPE, stage=StageSettings(learning_rate=1.0, warmup=0.1, decay=0.5)
    )
    assert [float(shaped.schedule(s)) for s in (0, 9, 50, 75, 99)] == pytest.approx(
        [0.1, 1, 1, 0.5, 0.02]
    )


@pytest.mark.parametrize("platform", ["cuda", "tpu"])
def test_steps_lower_for_accelerators_without_the_cpu_form(batch, platform):
    wide = dataclasses.replace(PAPER_LIKE, widths=(4, 128, 128), dtype="bfloat16")
    recipe = dataclasses.replace(RECIPE, arch=wide)
    first, second = (
        jax.eval_shape(lambda n=n: initial_state(recipe, fresh.__wrapped__(wide, n), KEY))
        for n in (1, 2)
    )

    def convolutions(target, step, *arguments):
        with dispatch.forms(dispatch.CPU if target == "cpu" else dispatch.ACCELERATOR):
            program = jax.jit(functools.partial(step, recipe))
            exported = jax.export.export(program, platforms=[target])(*arguments)
        return exported.mlir_module().count("stablehlo.convolution")

    assert convolutions(platform, stage1_step, first, batch) != convolutions(
        "cpu", stage1_step, first, batch
    )
    assert convolutions(platform, stage2_step, second, batch, first.variables) > 0
