import dataclasses
import io
import json
import re
import shutil

import jax
import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

from tests.helpers import (
    ROOT,
    TINY_CONFIG,
    assert_trees_close,
    jittered,
    tiny_settings,
    write_papers,
)
from urn_jax import Detector, Prediction
from urn_jax.cli import main
from urn_jax.config import Settings
from urn_jax.core.errors import InputError
from urn_jax.data import datasets, layouts
from urn_jax.detector.weights import Weights
from urn_jax.evaluation import comparison, protocols
from urn_jax.evaluation.metrics import Confusion, Outcome
from urn_jax.evaluation.protocol import Options
from urn_jax.evaluation.protocols import gradcam, guidance, samplers
from urn_jax.model import Stage1, Stage2
from urn_jax.training.train import train
from urn_jax.uncertainty import Network


@pytest.fixture
def evaluate(finished_run, tmp_path):
    def run(protocol, *words):
        flags = f"--workdir={finished_run}", f"--out={tmp_path}", f"--protocol={protocol}"
        assert main(["evaluate", *flags, *map(str, words)]) == 0
        assert Image.open(tmp_path / f"{protocol}.png").width > 500
        return json.loads((tmp_path / f"{protocol}.json").read_text())["rows"]

    return run


@pytest.fixture
def standard(finished_run):
    metrics = json.loads((finished_run / "metrics.json").read_text())
    return {key: metrics[key] for key in ("f1", "mcc", "auc", "acc")}.items()


class EdgeFinder:
    """In place of a `Detector`: it marks steps between columns, and keeps what it was shown."""

    def __init__(self):
        self.weights, self.seen = Weights(Settings(), {}), []

    def map(self, images):
        for image in images:
            self.seen.append(image)
            steps = np.abs(np.diff(image[..., 0].mean(0), prepend=image[:, 0, 0].mean()))
            plane = np.tile(ndimage.maximum_filter(steps, 7) > 20, (len(image), 1)).astype("f")
            yield Prediction(*[plane] * 4, *[float(steps.max()) - 20] * 2, 0.5, False, False)


@pytest.fixture
def seams(tmp_path):
    return layouts.paired_folders(write_papers(tmp_path, 1, 4))


def rows_of(protocol, detector, samples):
    result = protocols.named(protocol)(detector, samples, Options())
    return json.loads(result.files[f"{protocol}.json"])["rows"]


def test_each_row_of_degradation_is_scored_on_what_it_names(seams):
    rows = rows_of("degradation", finder := EdgeFinder(), seams)
    clean, shown = seams[0].load().image, finder.seen[:: len(seams)]
    for row, image in zip(rows, shown, strict=True):
        kind, level, change = row["degradation"], row["level"], image - clean.astype(float)
        if kind == "noise":
            assert change.std() == pytest.approx(level, rel=0.05)
        elif kind == "blur":
            sigma, radius = 0.15 * level + 0.35, level // 2
            blurred = ndimage.gaussian_filter(
                1.0 * clean, sigma, radius=radius, axes=(0, 1), mode="mirror"
            )
            assert np.abs(image - blurred).mean() < 0.25 * np.abs(change).mean()
        elif kind == "jpeg":
            Image.fromarray(clean).save(file := io.BytesIO(), "JPEG", quality=level)
            assert (
                np.abs(image - 1.0 * np.array(Image.open(file))).mean()
                < 0.1 * np.abs(change).mean()
            )
        else:
            assert change.any() == (kind == "simulated screenshot")
    assert (rows[0]["f1"], rows[6]["level"], rows[6]["f1"]) == (1, 13, 0), "a wide blur hides them"


def test_inpainting_hides_the_junction_and_touches_nothing_else(seams):
    rows = rows_of("inpainting", finder := EdgeFinder(), seams)
    assert rows[0]["f1"] == 1
    assert all(row["f1"] < 0.7 for row in rows[1:])
    for number, painted in enumerate(finder.seen[len(seams) :]):
        clean, mask = seams[number % len(seams)].load()
        changed = (painted != clean).any(-1)
        assert changed.sum() > 0.5 * 7 * 32, "pristine images are painted too, for the control"
        assert not (mask.any() and changed[~mask].any())


def test_degradation_has_the_papers_levels_and_repeats(evaluate, standard):
    rows = evaluate("degradation")
    assert standard <= rows[0].items()
    levels = [3, 5, 7, 9, 11, 13, 90, 75, 60, 45, 30, 15, 5, 10, 15, 20, 25, 30]
    assert [row["level"] for row in rows[1:-1]] == levels
    assert rows[-1]["degradation"] == "simulated screenshot"
    assert evaluate("degradation") == rows


def test_inpainting_with_images_painted_elsewhere(evaluate, standard, finished_run, tmp_path):
    folder = tmp_path / "untouched"
    assert main(["evaluate", f"--workdir={finished_run}", f"--export={folder}"]) == 0
    assert all(np.any(Image.open(path)) for path in folder.glob("*_mask.png")), "pristine ones too"
    rows = {row["inpainting"]: row for row in evaluate("inpainting", "--inpainted", folder)}
    assert standard <= rows["untouched, control"].items()
    assert rows["telea"]["f1"] == rows["telea, control"]["f1"]
    assert rows["telea"]["false_alarm_rate"] == rows["none"]["false_alarm_rate"]


def test_uncertainty_costs_grow_with_the_samples(evaluate):
    everywhere, *_, more = evaluate("uncertainty", "--counts", 4)
    assert (everywhere["region"], everywhere["samples"], more["samples"]) == ("all pixels", 2, 4)
    assert everywhere["gflop"] < more["gflop"] < 2 * everywhere["gflop"]


def test_samplers_are_compared_by_cost_on_validation(evaluate, finished_run, monkeypatch):
    few = {name: samplers.SAMPLERS[name] for name in ("mc_dropout", "last_dropout", "ensemble")}
    monkeypatch.setattr(samplers, "SAMPLERS", few)
    rows = evaluate("samplers", "--split=validation", "--counts", 3, "--ensemble", finished_run)
    assert [(row["sampler"], row["samples"]) for row in rows] == [*zip(few, (3, 3, 2), strict=True)]
    assert rows[1]["sampling_gflop"] < rows[0]["sampling_gflop"] < rows[0]["gflop"]
    assert rows[2]["deviation_auroc"] in (0.5, None), "a run agrees with itself everywhere"


def test_validation_results_never_replace_the_test_results(dataset, finished_run, tmp_path, capsys):
    flags = ["evaluate", f"--workdir={finished_run}", "--split=validation"]
    assert main(flags) == 2
    assert main([*flags, f"--out={tmp_path}"]) == 0
    assert "Validation split" in capsys.readouterr().out
    scored = [row[0] for row in json.loads((tmp_path / "outcomes.json").read_text())["rows"]]
    splits, _ = datasets.load(tiny_settings(dataset))
    assert scored == [sample.name for sample in splits.validation]


def test_grad_cam_of_the_last_layer_is_its_closed_form(evaluate, finished_run, rng):
    """The head is linear, so there each channel's weight is a sum of the head's own."""
    assert len(evaluate("gradcam", "--layer=uggc1")) == 5
    weights = Weights.load(finished_run)
    alone = Weights(weights.settings, weights.stage1)
    images, sizes = rng.integers(256, size=(1, 16, 24, 3), dtype="u1"), np.array([[16, 24]])
    stage = Stage1(weights.settings.model)
    logits, seen = stage.apply(alone.stage1, images, sizes, capture_intermediates=True)
    marked = np.reshape(logits >= min(logits.max(), 0), (8, 2, 12, 2)).sum((0, 2)).ravel()
    (activations,) = seen["intermediates"]["decoder0"]["__call__"]
    expected = np.maximum(activations @ (alone.stage1["params"]["head"]["kernel"] @ marked), 0)
    np.testing.assert_allclose(
        gradcam.grad_cam(alone, "decoder0", images, sizes), expected, atol=1e-3
    )
    assert expected.any()


def test_guidance_begins_with_the_run_as_it_is(evaluate, finished_run):
    rows, stored = evaluate("guidance"), json.loads((finished_run / "metrics.json").read_text())
    assert (rows[0]["f1"], rows[6]["f1"]) == (stored["f1"], stored["stage1"]["f1"])
    assert [row["branch"] for row in rows[7:]] == ["uema0", "uggc0", "uggc1"]
    assert all(0 < row["relative_size"] < 0.1 for row in rows[7:]), "eight steps open no gate"


def with_gates(weights, **scales):
    params = jax.tree.map(np.array, weights.stage2["params"])
    for name, scale in scales.items():
        params[name]["gate"]["scale"][:] = scale
    return dataclasses.replace(weights, stage2={**weights.stage2, "params": params})


def test_a_module_that_guidance_turns_off_is_one_with_its_gates_shut(finished_run, rng):
    weights = with_gates(Weights.load(finished_run), uggc0=1, uggc1=1, uema0=1)
    image, rows = (
        rng.integers(256, size=(20, 40, 3), dtype="u1"),
        guidance.variants(Settings().model),
    )
    for row, shut in (("encoder's", {"uggc0": 0, "uggc1": 0}), ("decoder's", {"uema0": 0})):
        off = Detector(weights.changed(rows[f"{row} modules off"]))(image).probability
        assert_trees_close(off, Detector(with_gates(weights, **shut))(image).probability)
        assert np.abs(off - Detector(weights)(image).probability).max() > 1e-3


def test_a_branch_is_measured_against_the_map_that_it_joins(finished_run, rng):
    weights = Weights.load(finished_run)
    weights = dataclasses.replace(weights, stage2=jittered(weights.stage2))
    arch, sampling = weights.settings.model, weights.settings.sampling
    images, sizes = rng.integers(256, size=(1, 16, 24, 3), dtype="u1"), np.array([[12, 20]])

    @jax.jit
    def both():
        samples = sampling.draw(Network(arch, weights.stage1), images, sizes, jax.random.key(0))
        inputs = images, *sampling.guidance(samples), sizes
        _, seen = Stage2(arch).apply(weights.stage2, *inputs, capture_intermediates=True)
        return guidance.branches(weights, images, sizes), seen["intermediates"]

    found, seen = both()
    maps = {name: seen[name]["__call__"][0] for name in ("uggc1", "encoder1", "uema0", "decoder0")}
    for name, trunk, added in (
        ("uggc1", maps["encoder1"], maps["uggc1"]),
        ("uema0", maps["decoder0"], maps["uema0"] - maps["decoder0"]),
    ):
        expected = np.linalg.norm(added) / np.linalg.norm(trunk)
        assert found[name]["relative_size"] == pytest.approx(expected, rel=1e-4)


def test_guidance_needs_a_stage_2(seams):
    with pytest.raises(InputError, match="has no stage 2"):
        guidance.run(EdgeFinder(), seams, Options())


@pytest.mark.parametrize("column", ["paper", "panel"])
def test_intervals_resample_whole_papers(finished_run, tmp_path, column):
    """One of four papers gains, on all its images. Files of 0.2.0 name panels, within papers."""
    stored = json.loads((finished_run / "config.json").read_text())
    for number in (0, 1):
        rows = [
            [f"{i}.png", f"p{i % 4}" + f"/{i}" * (column == "panel"), True, 1, [hit, 0, 1 - hit, 9]]
            for i in range(400)
            for hit in [int(number and i % 4 == 0)]
        ]
        (run := tmp_path / str(number)).mkdir()
        (run / "config.json").write_text(json.dumps({**stored, "batch_size": 1 + number}))
        (run / "outcomes.json").write_text(json.dumps({"columns": ["image", column], "rows": rows}))
    change = comparison.compare(comparison.read_runs([tmp_path]))[1]["f1 change, 95%"]
    assert change == "+25.0 (+0.0 to +75.0)", "by image it would be from 21 to 29"


def test_a_comparison_is_paired_and_quotes_the_paper():
    def run(path, seed, hits, **changes):
        outcomes = [
            Outcome(i % 2 == 0, float(i % 2 == 0), Confusion(hits + i, 0, 100 - hits - i, 9))
            for i in range(40)
        ]
        config = {"seed": seed, "data.name": "scisp_c", "data.train_on": (), **changes}
        return comparison.EvaluatedRun(
            path, config, list(range(40)), list(map(str, range(40))), outcomes
        )

    rows = comparison.compare(
        [run("a_b/seed0", 0, 20), run("a_b/seed1", 1, 30), run("c", 0, 27, x=1)]
    )
    assert [(row["run"], row.get("seeds")) for row in rows] == [
        ("a_b", 2),
        ("c", 1),
        ("paper, scisp_c (quoted)", None),
    ]
    scores = [np.mean([200 * k / (100 + k) for k in range(n, n + 40, 2)]) for n in (20, 30)]
    assert rows[0]["f1"] == f"{np.mean(scores):.1f} ± {np.std(scores, ddof=1):.1f}"
    low, high = map(float, re.findall(r"\((\S+) to (\S+)\)", rows[1]["f1 change, 95%"])[0])
    gain = np.mean([200 * k / (100 + k) for k in range(27, 67, 2)]) - scores[0]
    assert gain - 1 < low < gain < high < gain + 1, "over the same seed; unpaired, it would be ±7"
    assert r"a\_b & 2 & " in comparison.formatted(rows, "latex")


def test_training_on_a_union_of_other_sets(dataset, tmp_path):
    for seed in (1, 2):
        assert (
            main(["forge", "--count=6", f"--seed={seed}", "--out", str(tmp_path / str(seed))]) == 0
        )
    config = tiny_settings(dataset, data__train_on=f"folder:{tmp_path}/1,folder:{tmp_path}/2")
    splits, _ = datasets.load(config)
    assert {s.image.parts[-4] for s in [*splits.train, *splits.validation]} == {"1", "2"}
    assert len(splits.train) + len(splits.validation) == 8
    assert all(sample.image.is_relative_to(dataset) for sample in splits.test)


def test_an_ensemble_of_runs_drives_stage_2(dataset, finished_run, tmp_path):
    train(tiny_settings(dataset, seed=1, stage2__steps=0), tmp_path / "other")
    runs = {"stage2__stage1_from": finished_run, "stage2__ensemble": tmp_path / "other"}
    train(tiny_settings(dataset, sampling__sampler="ensemble", **runs), tmp_path / "both")
    shutil.rmtree(tmp_path / "other")
    assert Detector.load(tmp_path / "both")(np.full((20, 30, 3), 99, "u1")).uncertainty.min() > 0


def test_the_tutorials_sampler_trains_and_is_never_imported_unasked(
    dataset, finished_run, tmp_path
):
    code = re.search(r"```python\n(.*?)```", (ROOT / "docs/uncertainty.md").read_text(), re.S)[1]
    (path := tmp_path / "noisy.py").write_text(code.replace('"quickstart"', repr(TINY_CONFIG)))
    run, borrowed = tmp_path / "run", f"--config.stage2.stage1_from={finished_run}"
    assert (
        main(
            [
                "train",
                f"--config={path}",
                f"--config.data.root={dataset}",
                borrowed,
                f"--workdir={run}",
            ]
        )
        == 0
    )
    assert (
        json.loads((run / "config.json").read_text())["sampling"]["sampler"]
        == "custom:sensor_noise"
    )
    with pytest.raises(InputError, match=r"sensor_noise\. Loading a run never imports code"):
        Detector.load(run)
    flags = f"--workdir={run}", f"--config={path}", "--protocol=uncertainty", "--counts"
    assert main(["evaluate", *flags]) == 0
    assert main(["compare", str(finished_run), str(run)]) == 0
    assert len(comparison.read_runs([run, finished_run, run])) == 2
