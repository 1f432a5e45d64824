import dataclasses
import json

import numpy as np
import pytest
import safetensors.numpy
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, logit

from tests.helpers import COMPACT_LIKE, fresh, jittered
from urn_jax import Detector
from urn_jax.config import Settings, compact_defaults
from urn_jax.core.errors import InputError
from urn_jax.detector import tiling
from urn_jax.detector.calibration import Calibration
from urn_jax.detector.weights import Weights


def weights(*canvases):
    config = compact_defaults()
    config.model.update(dataclasses.asdict(COMPACT_LIKE))
    config.update(canvases=canvases)
    config.data.root = "/private/folder"
    return Weights(Settings.of(config), *(jittered(fresh(COMPACT_LIKE, n)) for n in (1, 2)))


def test_a_result_depends_on_neither_padding_nor_batch(rng):
    images = [rng.integers(256, size=(*s, 3), dtype="u1") for s in ((21, 45), (1, 1), (70, 30))]
    alone = Detector(weights((24, 48)))(images[0])
    together = list(Detector(weights((40, 64)), batch_size=3).map([*images[::-1], images[0]]))
    assert [p.probability.shape for p in together] == [(70, 30), (1, 1), (21, 45), (21, 45)]
    for other in together[2:]:
        np.testing.assert_allclose(other.probability, alone.probability, atol=1e-4)
        np.testing.assert_allclose(other.uncertainty, alone.uncertainty, atol=1e-4)
        assert other.logit == pytest.approx(alone.logit, abs=1e-3)


def test_a_blend_is_between_stage_2_and_the_samples(rng):
    """Without dropout the samples are all alike, so their mean logit is the coarse one."""
    plain = weights((24, 48)).changed({"model.dropout_rate": 0})
    image = rng.integers(256, size=(21, 45, 3), dtype="u1")
    apart, mixed = (Detector(plain.changed({"sampling.blend": b}))(image) for b in (0, 0.25))
    logits = logit([apart.probability, apart.coarse])
    exact = (np.abs(logits) < 8).all(0)  # Beyond that, a float32 probability loses the logit.
    assert exact.sum() > 100
    expected = expit((0.75, 0.25) @ logits[:, exact])
    np.testing.assert_allclose(mixed.probability[exact], expected, atol=1e-3)
    assert np.abs(mixed.probability - apart.probability).max() > 0.003


@given(st.integers(1, 2000), st.integers(1, 2000), st.booleans())
def test_the_shares_of_tiles_sum_to_one_and_fade_without_a_step(height, width, fade):
    canvases = compact_defaults().canvases
    canvas, tiles = tiling.plan((height, width), canvases, fade=fade)
    total, mixed = np.zeros((2, height, width), "f")
    for number, tile in enumerate(tiles):
        assert np.less_equal(total[tile.window].shape, canvas).all()
        total[tile.window] += tile.share()
        mixed[tile.window] += tile.share() * (number % 2)  # As if neighbours disagreed utterly.
    assert canvas in canvases
    np.testing.assert_allclose(total, 1, atol=1e-5)
    steps = max(np.abs(np.diff(mixed, axis=axis)).max(initial=0) for axis in (0, 1))
    assert steps < 0.07 if fade else steps == (len(tiles) > 1)


def test_with_views_a_margin_and_a_turn_change_nothing(rng):
    views = {"views.reductions": (1, 2), "views.upright": True, "views.trim": True}
    flips = {"sampling.sampler": "flips", "sampling.samples": 2}
    detector = Detector(weights((40, 64)).changed(views | flips), 2)
    image = rng.integers(3, 250, size=(36, 60, 3), dtype="u1")
    # With two views that are half a turn apart, stage 1's result is the same either way up.
    framed = np.pad(np.rot90(image), ((5, 9), (0, 7), (0, 0)), constant_values=255)
    plain, other = detector.map([image, framed])
    assert other.probability.shape == framed.shape[:2]
    assert other.coarse_logit == pytest.approx(plain.coarse_logit, abs=1e-3)
    assert other.probability[5:-9, :-7].mean() > 0.01 and not other.probability[:5].any()


@pytest.mark.parametrize(
    "image", [np.zeros((9, 9, 3)), np.zeros((9, 9), "u1"), np.zeros((0, 9, 3), "u1")]
)
def test_other_arrays_are_refused(image):
    with pytest.raises(InputError, match="expected a uint8 image"):
        Detector(weights((24, 48)))(image)


@pytest.mark.parametrize(
    ("change", "kept"),
    [({"sampling.chunk": 1}, True), ({"seed": 0}, True), ({"sampling.samples": 3}, False)],
)
def test_only_settings_that_change_results_void_the_calibration(change, kept):
    calibration = Calibration(1, 0, 0.9, 0.02, 0.01, pristine=600, groups=8, mask_cut=0.3)
    after = dataclasses.replace(weights((24, 48)), calibration=calibration).changed(change)
    assert (after.calibration.calibrated, after.calibration.mask_cut) == (kept, 0.3)
    assert ("other sampling settings" in str(after.calibration)) != kept


def test_weights_survive_a_round_trip_without_private_paths():
    before = weights((24, 48))
    after = Weights.from_bytes(before.to_bytes())
    assert (after.digest, after.settings.model) == (before.digest, before.settings.model)
    assert b"private" not in before.to_bytes()


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda data: data[:-1] + bytes([data[-1] ^ 1]), "checksum"),
        (lambda data: data[:100], "cannot load"),
        (lambda data: b"\x80\x04a pickle", "cannot load"),
        (lambda data: safetensors.numpy.save({"a": np.ones(1)}), "not written by urn-jax"),
        (lambda data: safetensors.numpy.save({}, {"urn_jax": json.dumps({"format": 9})}), "newer"),
    ],
)
def test_bad_weights_are_named(spoil, cause, tmp_path):
    (tmp_path / "w").write_bytes(spoil(weights((24, 48)).to_bytes()))
    with pytest.raises(InputError, match=f"{tmp_path}/w: .*{cause}"):
        Detector.load(tmp_path / "w")
