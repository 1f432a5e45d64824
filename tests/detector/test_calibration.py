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


def test_a_rate_that_cross_validation_missed_is_not_claimed(rng):
    """One paper in four lies above all the others, so it is flagged whole when it is held out."""
    logits, spliced, groups = papers(rng, 4, 0)
    logits[:60] += 20
    fitted = calibrate(logits, spliced, groups)
    assert fitted.false_alarm_rate == fitted.cross_validated_rate == 0.25
    assert "25.0% false alarms" in str(fitted)
    assert "2%" not in str(fitted)


def test_one_paper_sets_a_threshold_but_no_rate(rng):
    logits, spliced, _ = papers(rng, 4, 0)
    fitted = calibrate(logits, spliced, ["one"] * len(logits))
    assert sum(fitted.score(x) > fitted.threshold for x in logits[~spliced]) == 1
    assert not fitted.calibrated
    assert "one paper" in str(fitted)


def test_scores_of_extreme_logits():
    assert (Calibration().score(-1e4), Calibration().score(1e4)) == (0, 1)
