import functools
import json
import shutil

import jax
import numpy as np
import pytest
from flax import traverse_util

from tests.helpers import TINY_CONFIG, jittered, logged, tiny_settings
from urn_jax.cli import main
from urn_jax.config import record
from urn_jax.detector.weights import Weights
from urn_jax.training import ablations
from urn_jax.training.stages import CoarseStage, RefiningStage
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
    "no_modules": (set(), set()),
}


def filled(variables):
    """Cheaper than initialising. Cases with the same modules get the same numbers."""
    statistics = jax.tree.map(np.ones_like, variables["batch_stats"])
    params = jax.tree.map(lambda x: 4 * x, jittered(variables["params"]))
    return {"params": params, "batch_stats": statistics}


@functools.cache
def stepped(case):
    # Without weight decay, only a gradient moves a parameter.
    settings = tiny_settings(stage2__optimizer="adam", stage2__weight_decay=0)
    settings = ablations.run_of(settings, "sweep", case, 0)[0]
    stages, rng = (
        (CoarseStage(settings, 1), RefiningStage(settings, 1, {})),
        np.random.default_rng(0),
    )
    first, state = (
        jax.tree.map(lambda x: np.zeros(x.shape, x.dtype), stage.state_shapes()) for stage in stages
    )
    recipe = stages[1].recipe
    frozen, state = filled(first.variables), state._replace(variables=filled(state.variables))
    images = rng.integers(256, size=(2, 8, 16, 3), dtype=np.uint8)
    batch = {"images": images, "masks": images[..., 0] > 200, "sizes": np.array([[8, 16], [4, 9]])}
    after, scalars = jax.jit(functools.partial(stage2_step, recipe))(state, batch, frozen)
    return state.variables["params"], after.variables["params"], float(scalars["loss"])


@pytest.mark.parametrize("case", [c for c in list(ablations.CASES)[2:] if c != ablations.LONGER])
def test_each_case_trains_and_differs_as_it_is_named(case):
    before, after, loss = stepped(case)
    modules, parts = EXPECTED.get(case, (UGGC | UEMA, WHOLE))
    assert {n for n in before if "uggc" in n or "uema" in n or "attention" in n} == modules
    assert set(before.get("uema0", ())) - {"gate"} == parts
    was, now = (traverse_util.flatten_dict({n: p[n] for n in modules}) for p in (before, after))
    # A norm or a softmax cancels some biases, so they have no gradient.
    assert [p for p in was if p[-1] != "bias" and np.array_equal(was[p], now[p])] == []
    assert np.isfinite(loss)
    assert loss != stepped("full")[2]


@pytest.mark.parametrize("case", list(ablations.CASES)[1:])
def test_any_run_of_a_sweep_gives_its_config_back(case, tmp_path):
    for name in (ablations.BASE, case):
        settings, workdir = ablations.run_of(tiny_settings(), tmp_path, name, 0)
        workdir.mkdir(parents=True)
        record.write(workdir, record.Record(settings.stored(), "", 1))
    assert ablations.sweep_of(workdir) == (tiny_settings().values(), str(tmp_path))


def test_a_sweep_trains_stage_1_once(dataset, finished_run, tmp_path, capsys):
    sweep = [
        "sweep",
        f"--config={TINY_CONFIG}",
        f"--config.data.root={dataset}",
        f"--workdir={tmp_path}",
    ]
    assert main([*sweep, "--list", "--seeds", "0", "1"]) == 0
    assert len(capsys.readouterr().out.splitlines()) == 36
    assert main([*sweep, "--task=1"]) == 2, "its stage 1 does not exist yet"
    assert main([*sweep, "--cases", "full"]) == 0
    assert [path.parts[-3] for path in tmp_path.glob("*/*/stage1")] == ["stage1_only"]
    assert Weights.load(tmp_path / "full/seed0").digest == Weights.load(finished_run).digest
    assert main([*sweep, "--cases", "stage1_longer"]) == 0
    longer = tmp_path / "stage1_longer/seed0"
    assert list(logged(longer, 1, "train/loss")) == list(logged(finished_run, 2, "train/loss"))
    assert (
        record.read(longer).values["stage1.learning_rate"] == tiny_settings().stage2.learning_rate
    )
    start = Weights.load(longer / "start.safetensors")
    assert start.digest == Weights.load(tmp_path / "stage1_only/seed0").digest
    assert Weights.load(longer).stage2 is None
    shutil.rmtree(tmp_path / "full/seed0/stage2")
    assert main(["sweep", f"--config={tmp_path}/full/seed0/config.json", "--cases", "full"]) == 0
    assert (tmp_path / "full/seed0/stage2/8").is_dir(), "the sweep goes on in its own folder"
    assert main(["sweep", f"--config={tmp_path}/stage1_only/seed0/config.json"]) == 2
    assert "Give --config.stage2.steps" in capsys.readouterr().err
    assert main(["compare", str(tmp_path), "--format=csv"]) == 0
    f1 = json.loads((finished_run / "metrics.json").read_text())["f1"]
    assert capsys.readouterr().out.splitlines()[1].startswith(f"{tmp_path}/full,1,{100 * f1:.1f},")
