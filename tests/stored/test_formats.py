"""What earlier releases stored. `format-1.zip` is a tiny run and an index, as 0.1.0 wrote them."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from tests.helpers import logged
from urn_jax import Detector
from urn_jax.cli import main
from urn_jax.detector.weights import Weights, fingerprint


@pytest.fixture(autouse=True)
def _stored(tmp_path, monkeypatch):
    shutil.unpack_archive(Path(__file__).with_name("format-1.zip"), tmp_path)
    monkeypatch.chdir(tmp_path)


def test_weights_predict_what_they_did():
    found = Detector.load("run")(
        (np.arange(24 * 40 * 3).reshape(24, 40, 3) ** 2 % 251).astype("u1")
    )
    assert (found.logit, found.score, found.probability.mean(), found.uncertainty.mean()) == (
        pytest.approx((0.31665, 0.49720, 0.05211, 0.01927), abs=1e-4)
    )


def test_a_run_goes_on_from_its_own_settings():
    before = Weights.load("run")
    assert main(["compare", "run"]) == 0
    assert main(["train", "--config=run/config.json", "--config.stage2.steps=9"]) == 0
    assert list(logged(Path("run"), 2, "train/loss")) == [9]
    assert fingerprint(Weights.load("run").stage1) == fingerprint(before.stage1)
