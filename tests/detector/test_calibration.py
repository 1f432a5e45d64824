import numpy as np
import pytest

from urn_jax.detector.calibration import MIN_PRISTINE, Calibration, calibrate


def papers(rng, count, spread):
    """Thirty pristine and thirty spliced logits from each paper, which has its own offset."""
    spliced = np.tile([False, True], 30 * count)
    logits = rng.normal(0, spread, count).repeat(60) + rng.normal(size=60 * count) + 3 * spliced
    return logits, spliced, [f"paper {i // 60}" for i in range(60 * count)]


def test_score_is_the_posterior_of_two_gaussians(rng):
    fitted = calibrate(*papers(rng, 200, 0))
    assert (fitted.slope, fitted.intercept) == pytest.approx((3, -4.5), rel=0.07)


@pytest.mark.parametrize("spread", [0, 1])
def test_threshold_holds_on_new_papers(rng, spread):
    rates = []
    for _ in range(30):
        fitted, (logits, spliced, _) = calibrate(*papers(rng, 10, spread)), papers(rng, 50, spread)
        rates.append(np.mean([fitted.score(x) > fitted.threshold for x in logits[~spliced]]))
    assert 0.007 < np.mean(rates) < 0.03


def test_too_few_pristine_images_are_marked():
    count = MIN_PRISTINE - 1
    fitted = calibrate(np.arange(count, dtype=float), np.zeros(count, bool), ["a"] * count)
    assert not fitted.calibrated
    assert "uncalibrated" in str(fitted)


def test_scores_of_extreme_logits():
    assert (Calibration().score(-1e4), Calibration().score(1e4)) == (0, 1)
