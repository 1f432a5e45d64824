import functools
import json

import jax
import numpy as np
import pytest

from tests.helpers import TINY_CONFIG, jittered, tiny_config
from urn_jax.cli import main
from urn_jax.detector.weights import Weights, fingerprint
from urn_jax.training import ablations, starting
from urn_jax.training.steps import stage2_step

UGGC, UEMA = {"uggc0", "uggc1"}, {"uema0"}
ATTENTION, EQ_4, EQ_6 = (
    {"query", "key", "value"},
    {"lift", "enhance_bn"},
    {"depthwise", "refine_bn"},
)
WHOLE = ATTENTION | EQ_4 | EQ_6
# The modules that each case has, and the parts of the one in its decoder.
EXPECTED = {
    "no_uggc": (UEMA, WHOLE),
    "no_uema": (UGGC, set()),
    "encoder_self_attention": (UEMA | {"attention0", "attention1"}, WHOLE),
    "decoder_self_attention": (UGGC | UEMA, ATTENTION),
    "decoder_cross_attention": (UGGC | UEMA, ATTENTION | EQ_4),
    "decoder_depthwise": (UGGC | UEMA, EQ_6),
    "uema_in_both": (UGGC | UEMA | {"encoder_uema0", "encoder_uema1"}, WHOLE),
    "uema_in_encoder_only": (UGGC | {"encoder_uema0", "encoder_uema1"}, set()),
}


def filled(variables):
    """Cheaper than initialising. Cases with the same modules get the same numbers."""
    statistics = jax.tree.map(np.ones_like, variables["batch_stats"])
    params = jax.tree.map(lambda x: 4 * x, jittered(variables["params"]))
    return {"params": params, "batch_stats": statistics}


@functools.cache
def stepped(case):
    config = ablations.run_of(tiny_config(stage2__optimizer="adam"), "sweep", case, 0)[0]
    recipe, rng = starting.recipe(config, 2, 1), np.random.default_rng(0)
    first, state = (
        jax.tree.map(lambda x: np.zeros(x.shape, x.dtype), starting.state_shapes(stage, recipe))
        for stage in (1, 2)
    )
    frozen, state = filled(first.variables), state._replace(variables=filled(state.variables))
    images = rng.integers(256, size=(2, 8, 16, 3), dtype=np.uint8)
    batch = {"images": images, "masks": images[..., 0] > 200, "sizes": np.array([[8, 16], [4, 9]])}
    after, scalars = jax.jit(functools.partial(stage2_step, recipe))(state, batch, frozen)
    return state.variables["params"], after.variables["params"], float(scalars["loss"])


@pytest.mark.parametrize("case", list(ablations.CASES)[2:])
def test_each_case_trains_and_differs_as_it_is_named(case):
    before, after, loss = stepped(case)
    modules, parts = EXPECTED.get(case, (UGGC | UEMA, WHOLE))
    assert {n for n in before if "uggc" in n or "uema" in n or "attention" in n} == modules
    assert set(before.get("uema0", ())) - {"gate"} == parts
    assert all(fingerprint(before[name]) != fingerprint(after[name]) for name in modules)
    assert np.isfinite(loss)
    assert loss != stepped("full")[2]


def test_a_sweep_trains_stage_1_once(dataset, finished_run, tmp_path, capsys):
    sweep = [
        "sweep",
        f"--config={TINY_CONFIG}",
        f"--config.data.root={dataset}",
        f"--workdir={tmp_path}",
    ]
    assert main([*sweep, "--list", "--seeds", "0", "1"]) == 0
    assert len(capsys.readouterr().out.splitlines()) == 30
    assert main([*sweep, "--task=1"]) == 2, "its stage 1 does not exist yet"
    assert main([*sweep, "--cases", "full"]) == 0
    assert [path.parts[-3] for path in tmp_path.glob("*/*/stage1")] == ["stage1_only"]
    assert Weights.load(tmp_path / "full/seed0").digest == Weights.load(finished_run).digest
    capsys.readouterr()
    assert main(["compare", str(tmp_path), "--format=csv"]) == 0
    f1 = json.loads((finished_run / "metrics.json").read_text())["f1"]
    assert capsys.readouterr().out.splitlines()[1].startswith(f"{tmp_path}/full,1,{100 * f1:.1f},")
