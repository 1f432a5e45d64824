"""The weights in the package, on drawn blots."""

import subprocess
import sys

import cv2
import numpy as np
import pytest

from tools.fixtures.manuscripts import blot, spliced
from urn_jax import Detector, config
from urn_jax.config.keys import Mark
from urn_jax.detector.weights import SHIPPED


@pytest.fixture(scope="module")
def detector():
    return Detector.load()


def test_they_are_small_calibrated_and_the_recipes(detector):
    assert SHIPPED.stat().st_size < 10e6
    assert detector.weights.calibration.false_alarm_rate == 0.02
    recipe = config.Settings.of(config.load("compact"))
    assert detector.weights.settings.values(Mark.WEIGHTS) == recipe.values(Mark.WEIGHTS)


def test_a_plain_splice_is_found_where_it_is(detector):
    for found in detector.map(map(spliced, range(8))):
        assert found.flagged
        assert found.mask[:, 107:113].mean() > 0.9 > 0.05 > found.mask[:, :100].mean()


def test_pristine_blots_are_not_flagged(detector):
    assert not any(found.flagged for found in detector.map(map(blot, range(12))))


@pytest.mark.parametrize(("ink", "width"), [(0, 2), (255, 5)])
def test_a_declared_splice_is_not_flagged(detector, ink, width):
    panels = np.stack([spliced(seed) for seed in range(6)])
    panels[:, :, 110 - width // 2 :][:, :, :width] = ink
    assert not any(found.flagged for found in detector.map(panels))


def test_help_loads_no_heavy_library():
    code = (
        "import contextlib, sys, urn_jax.cli\n"
        "with contextlib.suppress(SystemExit): urn_jax.cli.main(['--help'])\n"
        "print({'jax', 'numpy', 'cv2'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).endswith("set()\n")


FORMS = {
    "twice the size": lambda x: cv2.resize(x, None, fx=2, fy=2, interpolation=cv2.INTER_CUBIC),
    "turned": np.rot90,
    "with a margin": lambda x: np.pad(x, ((20, 20), (20, 20), (0, 0)), constant_values=255),
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_size_turn_and_margin_change_no_flag(detector, form):
    panels = [make(seed) for make in (spliced, blot) for seed in range(4)]
    assert [found.flagged for found in detector.map(map(form, panels))] == [True] * 4 + [False] * 4
