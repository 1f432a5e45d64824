"""Runs as earlier releases wrote them. `format-1.zip` has one from 0.1.0, on drawn blots.

`run-0.2.0.zip` has one with its data, an `images/` folder that 0.2.0 split by file. It blends two
flips, and has a fitted cut in its last bias.
"""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from etils import epath

from tests.helpers import contents, logged
from urn_jax import Detector, config
from urn_jax.cli import main
from urn_jax.config import Settings, record
from urn_jax.core.errors import InputError
from urn_jax.detector.weights import Weights, fingerprint
from urn_jax.training import starting

ARCHIVES = {"0.1.0": "format-1.zip", "0.2.0": "run-0.2.0.zip"}
RUN = epath.Path("run")


@pytest.fixture
def unpack(tmp_path, monkeypatch):
    """Puts a release's run in the current directory, with other values for some top-level keys."""
    monkeypatch.chdir(tmp_path)

    def run_of(release, **changes):
        shutil.unpack_archive(Path(__file__).with_name(ARCHIVES[release]), tmp_path)
        stored = json.loads((RUN / "config.json").read_text())
        stored["data"]["root"] = stored["data"]["root"] and str(tmp_path / "set")
        (RUN / "config.json").write_text(json.dumps({**stored, **changes}))

    return run_of


def images_scored(folder):
    rows = json.loads(Path(folder, "outcomes.json").read_text())["rows"]
    return [Path(row[0]).parts[-2:] for row in rows]


@pytest.mark.parametrize(
    ("release", "expected"),
    [
        ("0.1.0", (0.31665, 0.49720, 0.05211, 0.01927)),
        ("0.2.0", (5.36895, 0.99536, 0.26907, 0.04990)),
    ],
)
def test_weights_predict_what_they_did(unpack, release, expected):
    unpack(release)
    image = (np.arange(24 * 40 * 3).reshape(24, 40, 3) ** 2 % 251).astype("u1")
    found = Detector.load("run")(image)
    figures = found.logit, found.score, found.probability.mean(), found.uncertainty.mean()
    assert figures == pytest.approx(expected, abs=1e-4)
    np.testing.assert_array_equal(found.mask, found.probability > 0.5)


def test_a_run_goes_on_from_its_own_settings(unpack):
    unpack("0.1.0")
    before = Weights.load("run")
    assert main(["compare", "run"]) == 0
    # The paper's configs had gates when this run began, and now have none.
    changes = "--config.stage2.steps=9", "--config.model.gates=False"
    assert main(["train", "--config=run/config.json", *changes]) == 0
    assert Weights.load("run").settings.model.gates
    assert record.read(RUN).keeps_gates, "so the same command goes on once more"
    assert list(logged(Path("run"), 2, "train/loss")) == [9]
    assert fingerprint(Weights.load("run").stage1) == fingerprint(before.stage1)


def test_a_run_keeps_its_split_and_its_masks(unpack):
    unpack("0.2.0")
    images, f1 = images_scored("run"), json.loads((RUN / "metrics.json").read_text())["f1"]
    assert len({paper for paper, _ in images}) > 2, "of five papers, so some are in training too"
    for command in ("evaluate", "train", "evaluate"):
        assert main([command, "--config=run/config.json"]) == 0
        assert images_scored("run") == images
        assert json.loads((RUN / "metrics.json").read_text())["f1"] == pytest.approx(f1, abs=1e-3)
    assert Weights.load("run").calibration.mask_cut < 0.5

    borrowing = "--config.stage2.stage1_from=run", "--config.stage2.steps=0", "--workdir=other"
    assert main(["train", "--config=run/config.json", *borrowing]) == 0
    assert images_scored("other") == images, "its stage 1 has seen the rest"


def test_a_run_that_breaks_a_newer_rule_is_still_read(unpack):
    unpack("0.2.0", stage1={"clip_norm": -1.0})
    assert main(["compare", "run"]) == 0
    assert main(["evaluate", "--workdir=run", "--export=painted"]) == 0


@pytest.mark.parametrize("release", ARCHIVES)
def test_a_fine_tune_never_gets_a_stage_2_from_other_shipped_weights(unpack, release, capsys):
    unpack(release, init_from="shipped")
    shutil.rmtree("run/stage2")
    before = contents(Path("run"))
    assert main(["train", "--config=run/config.json"]) == 2
    assert "copy the weights that it began from" in capsys.readouterr().err
    assert contents(Path("run")) == before

    shutil.copy("run/weights.safetensors", "run/start.safetensors")
    start = starting.start_of(Settings.of(config.load("run/config.json")), RUN)
    assert start.digest == Weights.load("run").digest


def test_a_fine_tune_goes_on_from_a_file_that_is_older_than_it(unpack):
    unpack("0.2.0", init_from="source.safetensors")
    settings = Settings.of(record.read(RUN).values)
    about = json.loads((RUN / "stage1/12/_CHECKPOINT_METADATA").read_text())
    saved = about["init_timestamp_nsecs"] / 1e9
    shutil.copy("run/weights.safetensors", "source.safetensors")
    os.utime("source.safetensors", (saved + 60,) * 2)
    with pytest.raises(InputError, match="may have changed"):
        starting.start_of(settings, RUN)
    os.utime("source.safetensors", (saved - 60,) * 2)
    assert starting.start_of(settings, RUN).digest == Weights.load("run/start.safetensors").digest
