import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from tools.fixtures.manuscripts import blot
from urn_jax.core.tones import to_8_bit


def correlation(a, b):
    return np.corrcoef(a.ravel(), b.ravel())[0, 1]


def test_dark_16_bit_copy_is_not_taken_for_14_bit():
    dark = np.arange(50, dtype=np.uint16)[None]
    np.testing.assert_array_equal(to_8_bit(dark * 257), dark)


def test_floats_outside_any_usual_range_are_stretched():
    levels = to_8_bit(np.array([[-1, 0, 4, np.nan, np.inf]]))
    np.testing.assert_array_equal(levels, [[0, 51, 255, 0, 255]])


@pytest.mark.parametrize("dtype", ["u2", "i4", "f4"])
@pytest.mark.parametrize(("offset", "gain"), [(600, 5), (33_000, 16), (0, 1.5)])
@pytest.mark.parametrize("defect", [None, np.s_[3, 7], np.s_[:, 9]], ids=["", "pixel", "column"])
def test_content_fills_the_levels_whatever_the_exposure(rng, dtype, offset, gain, defect):
    grey = blot(0)[..., 0]
    scan = (offset + gain * (grey + rng.random(grey.shape))).astype(dtype)
    if defect:
        scan[defect] = 65_535
    levels = to_8_bit(scan)[:, 10:]
    assert np.ptp(levels) > 200
    assert correlation(levels, grey[:, 10:]) > 0.99


@pytest.mark.parametrize("negative", [False, True])
def test_a_linear_scan_keeps_its_grain_and_its_bands(rng, negative):
    grain = rng.normal(0, 30, (100, 300))
    scan = 600 + grain
    for lane, signal in enumerate((2_000, 10_000, 30_000, 60_000)):
        scan[60:75, 20 + 70 * lane :][:, :50] += signal
    levels = 255 - to_8_bit(65_535 - scan.astype("u2")) if negative else to_8_bit(scan.astype("u2"))
    assert correlation(levels[:50], grain[:50]) > 0.98
    assert np.diff(levels[67, 45::70].astype(int)).min() > 15


@settings(deadline=None, derandomize=True, max_examples=60)
@given(arrays(st.sampled_from(["u2", "i2", "u4", "f2"]), array_shapes(min_dims=2, max_dims=2)))
def test_a_brighter_sample_never_comes_out_darker(values):
    known = np.isfinite(values)
    levels = to_8_bit(values)[known][values[known].argsort()]
    assert (np.diff(levels.astype(int)) >= 0).all()
