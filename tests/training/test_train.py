"""The real loop, on a tiny model."""

import dataclasses
import json
import shutil
from pathlib import Path

import jax
import numpy as np
import pytest
from sklearn.metrics import f1_score

from tests.helpers import TINY_CONFIG, contents, jittered, logged, tiny_settings, write_papers
from urn_jax import Detector
from urn_jax.cli import main
from urn_jax.core.errors import InputError, UrnError
from urn_jax.data import datasets
from urn_jax.detector.weights import Weights, fingerprint
from urn_jax.evaluation import metrics, scoring
from urn_jax.training import finishing
from urn_jax.training.stages import RefiningStage, Stage
from urn_jax.training.train import train


@pytest.fixture
def run(finished_run, tmp_path):
    return shutil.copytree(finished_run, tmp_path / "run")


def test_a_run_leaves_its_results(finished_run):
    metrics = json.loads((finished_run / "metrics.json").read_text())
    assert all(0 <= metrics[key] <= 1 for key in ("f1", "auc", "acc"))
    assert (metrics["spliced"], metrics["pristine"], metrics["stages"]) == (3, 3, 2)
    assert not metrics["calibrated"], "two pristine images cannot set a rate of 2%"
    assert (finished_run / "examples.png").exists()
    assert list(logged(finished_run, 1, "train/loss")) == list(range(1, 13))
    assert list(logged(finished_run, 2, "validation/f1")) == [6, 8]
    kept = {int(path.name) for path in (finished_run / "stage1").iterdir()}
    merits = [logged(finished_run, 1, f"validation/{key}") for key in ("f1", "auc")]
    best = max((12, 6), key=lambda step: sum(merit[step] for merit in merits))
    assert kept == {10, 12, best}


def test_stage_1_is_bit_identical_after_stage_2(dataset, finished_run, tmp_path):
    alone = train(tiny_settings(dataset, stage2__steps=0), tmp_path)
    saved = contents(tmp_path / "stage1")
    both = train(tiny_settings(dataset), tmp_path)
    assert alone.stage2 is None
    assert fingerprint(both.stage1) == fingerprint(alone.stage1)
    assert contents(tmp_path / "stage1") == saved
    assert both.digest == Weights.load(finished_run).digest


def test_a_finished_run_is_not_trained_again(dataset, run, monkeypatch):
    monkeypatch.setattr("urn_jax.training.train.train_stage", None)
    before = Weights.load(run).digest
    assert train(tiny_settings(dataset), run).digest == before


def test_more_steps_extend_a_stage(dataset, run):
    train(tiny_settings(dataset, stage2__steps=10), run)
    assert (run / "stage2" / "10").is_dir()
    assert list(logged(run, 2, "train/loss")) == list(range(1, 11))


def test_a_stage_2_on_an_older_stage_1_is_refused(dataset, run):
    stage2 = contents(run / "stage2")
    with pytest.raises(InputError, match="built on another stage 1"):
        train(tiny_settings(dataset, stage1__steps=14), run)
    assert contents(run / "stage2") == stage2


def test_a_changed_config_is_refused_with_its_keys(dataset, run):
    before = contents(run)
    with pytest.raises(
        InputError, match=r"(?s)different run.*seed: 0 there, 1 now.*stage1\.loss\.dice: "
    ):
        train(tiny_settings(dataset, seed=1, stage1__loss__dice=0.1), run)
    assert contents(run) == before


def test_stage_2s_settings_are_open_until_it_has_begun(dataset, run):
    changed = tiny_settings(dataset, stage2__steps=0, stage2__learning_rate=0.5)
    with pytest.raises(InputError, match=r"stage2\.learning_rate"):
        train(changed, run)
    shutil.rmtree(run / "stage2")
    stage1 = contents(run / "stage1")
    with pytest.raises(InputError, match=r"stage2\.crops must be in multiples of 4"):
        train(changed.changed({"stage2.crops": [(22, 48)]}), run)
    assert train(changed, run).stage2 is None
    assert contents(run / "stage1") == stage1


def test_a_fitted_cut_changes_the_masks_and_nothing_else(dataset, finished_run):
    weights, samples = Weights.load(finished_run), datasets.load(tiny_settings(dataset))[0].train
    plain, fitted = (
        finishing.calibrated(weights.changed({"fit_masks": fit}), samples) for fit in (False, True)
    )
    fitted = Weights.from_bytes(fitted.to_bytes())
    assert fitted.digest == weights.digest, "so a fine-tune inherits no cut"
    uncut = dataclasses.replace(fitted.calibration, mask_cut=0.5, coarse_cut=0.5)
    assert uncut == plain.calibration

    spliced = [sample for sample in samples if sample.spliced]
    pairs = list(scoring.predictions(Detector(plain), spliced))
    scored = scoring.score(Detector(fitted), samples)
    for plane, outcomes in (("probability", scored.final), ("coarse", scored.stage1)):
        flat = [(truth.ravel(), getattr(found, plane).ravel()) for (_, truth), found in pairs]
        f1s = [np.mean([f1_score(truth, p > cut) for truth, p in flat]) for cut in finishing.CUTS]
        reached = metrics.summarize(outcomes)["f1"]
        assert reached == pytest.approx(max(f1s))
        assert reached > f1s[0]


def test_a_non_finite_loss_keeps_the_last_good_checkpoint(dataset, tmp_path, monkeypatch):
    real = Stage.update

    def diverging(stage):
        def step(state, batch):
            state, scalars = real(stage)(state, batch)
            return state, {**scalars, "loss": scalars["loss"] / (state.step < 4)}

        return step

    monkeypatch.setattr(Stage, "update", diverging)
    with pytest.raises(UrnError, match="step 4: the loss or its gradient is not finite"):
        train(tiny_settings(dataset), tmp_path)
    assert [path.name for path in (tmp_path / "stage1").iterdir()] == ["2"]


@pytest.mark.parametrize("flag", ["--workdir={}", "--config={}/config.json"])
def test_evaluate_repeats_the_figures_of_training(run, capsys, flag):
    before = json.loads((run / "metrics.json").read_text())
    (run / "metrics.json").unlink()
    assert main(["evaluate", flag.format(run)]) == 0
    assert json.loads((run / "metrics.json").read_text()) == before
    assert "uncalibrated" in capsys.readouterr().out


def test_the_loop_learns_to_find_plain_splices_in_other_papers(tmp_path):
    settings = tiny_settings(write_papers(tmp_path / "set", 10, 8), forge__share=0, log_every=50)
    longer = {"stage1.steps": 300, "stage2.steps": 30, "stage1.learning_rate": 0.02}
    train(settings.changed({**longer, "checkpoint_every": 300, "validate_every": 300}), tmp_path)
    final = json.loads((tmp_path / "metrics.json").read_text())
    for scores in (final["stage1"], final):
        assert scores["f1"] > 0.75
        assert scores["auc"] > 0.95


def test_both_stages_start_from_what_init_from_was(dataset, finished_run, tmp_path):
    source, run = shutil.copy(finished_run / "weights.safetensors", tmp_path), tmp_path / "run"
    train(tiny_settings(dataset, init_from=source, stage2__steps=0), run)
    # The first batch is the same, and only the starting weights differ.
    assert logged(run, 1, "train/loss")[1] < logged(finished_run, 1, "train/loss")[1]

    before = Weights.load(source)
    other = jax.tree.map(lambda x: np.full_like(x, np.nan), before.stage2)
    Path(source).write_bytes(dataclasses.replace(before, stage2=other).to_bytes())
    resumed = train(tiny_settings(dataset, init_from=source), run)
    borrowing = tiny_settings(dataset, init_from=source, stage2__stage1_from=run)
    assert train(borrowing, tmp_path / "borrower").digest == resumed.digest
    assert not (tmp_path / "borrower/stage1").exists()


@pytest.mark.parametrize("stages", [1, 2])
def test_stage_2_starts_from_its_own_stage_1_unless_init_from_has_one(finished_run, stages):
    start = Weights.load(finished_run)
    start, own = (
        dataclasses.replace(start, stage2=start.stage2 if stages == 2 else None),
        jittered(start.stage1),
    )
    first = RefiningStage(tiny_settings(), 1, own).first_state(start).variables
    np.testing.assert_equal(first["params"]["head"], (start.stage2 or own)["params"]["head"])


def test_a_fresh_stage_2_owes_nothing_to_a_trained_stage(finished_run):
    start, settings = Weights.load(finished_run), tiny_settings(stage2__fresh=True)
    first = RefiningStage(settings, 1, start.stage1).first_state(start).variables
    np.testing.assert_equal(first, RefiningStage(settings, 1, {}).first_state(None).variables)


def test_the_loop_of_an_accelerator_gives_the_same_losses(
    dataset, finished_run, tmp_path, monkeypatch
):
    """It runs ahead, reads losses late, and has other forms. `epochs` makes it a new program."""
    monkeypatch.setattr(jax, "default_backend", lambda: "gpu")
    train(tiny_settings(dataset, stage1__epochs=1, stage2__steps=0, log_every=2), tmp_path)
    ours, each = (logged(folder, 1, "train/loss") for folder in (tmp_path, finished_run))
    expected = {step: (each[step - 1] + each[step]) / 2 for step in range(2, 13, 2)}
    assert ours == pytest.approx(expected, rel=1e-3)


def test_a_run_that_began_in_float32_keeps_it_under_the_automatic_type(dataset, run):
    assert train(tiny_settings(dataset, model__dtype="auto"), run).settings.model.dtype == "float32"


def test_a_gated_stage_2_is_never_trained_on_without_its_gates(dataset, finished_run, tmp_path):
    with pytest.raises(InputError, match=r"give --config\.model\.gates=True"):
        train(tiny_settings(dataset, init_from=finished_run, model__gates=False), tmp_path)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--config=scisp_c"], "zenodo.org"),
        ([f"--config={TINY_CONFIG}", "--config.stage1.step=3"], "Did you mean stage1.steps?"),
        (["--config=quickstart", "--workdir=ftp://127.0.0.1/run"], "or begin with gs://"),
        (["--config=quickstart", "--config.model.dropout_rate=0"], "dropout_rate above 0"),
        (["--config=nothing"], "Packaged configs:"),
    ],
)
def test_bad_input_is_named_and_leaves_nothing(words, message, tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main(["train", *words]) == 2
    assert message in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_a_run_loads_as_a_detector(finished_run, rng):
    prediction = Detector.load(finished_run)(rng.integers(256, size=(21, 50, 3), dtype="u1"))
    assert prediction.probability.shape == prediction.uncertainty.shape == (21, 50)
    assert not prediction.calibrated
    named = Detector.load(config=finished_run / "config.json")
    assert named.weights.digest == Weights.load(finished_run).digest
