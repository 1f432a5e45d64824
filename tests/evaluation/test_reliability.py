import numpy as np
import pytest
from scipy.stats import bootstrap as scipy_bootstrap
from sklearn import metrics
from sklearn.calibration import calibration_curve

from urn_jax.evaluation import bootstrap, reliability


@pytest.fixture
def guesses(rng):
    probability = rng.random(3000)
    return probability, rng.random(3000) < probability**2


def test_calibration_against_scikit_learn(guesses):
    probability, truth = guesses
    frequency, said = calibration_curve(truth, probability, n_bins=15)
    weights = np.histogram(probability, 15, (0, 1))[0]
    expected = {
        "ece": np.average(abs(frequency - said), weights=weights),
        "brier": metrics.brier_score_loss(truth, probability),
        "nll": metrics.log_loss(truth, probability),
    }
    assert reliability.calibration(probability, truth) == pytest.approx(expected)
    assert expected["ece"] == pytest.approx(1 / 6, abs=0.02)


def test_error_auroc_against_scikit_learn(guesses):
    uncertainty, wrong = guesses[0].round(1), guesses[1]
    expected = metrics.roc_auc_score(wrong, uncertainty)
    assert reliability.error_auroc(uncertainty, wrong) == pytest.approx(expected)
    assert reliability.error_auroc(uncertainty, wrong & False) is None


def test_risks_and_sparsification_against_a_loop(rng):
    uncertainty, errors = rng.random((2, 200))
    expected = [errors[uncertainty <= limit].mean() for limit in np.sort(uncertainty)]
    np.testing.assert_allclose(reliability.risks(uncertainty, errors), expected)
    np.testing.assert_allclose(reliability.risks(0 * errors, errors), errors.mean())
    ours, oracle = reliability.sparsification(uncertainty, errors)
    np.testing.assert_allclose(ours * errors.mean(), expected[::-2])
    assert oracle[50] == pytest.approx(np.sort(errors)[:100].mean() / errors.mean())


def test_the_bootstrap_resamples_whole_groups(rng):
    panels = rng.normal(size=60)
    values, groups = panels.repeat(8), np.arange(60).repeat(8).astype(str)
    ours = bootstrap.interval([values[rows].mean() for rows in bootstrap.resamples(groups)])
    theirs = scipy_bootstrap([panels], np.mean, method="percentile", rng=0).confidence_interval
    assert ours == pytest.approx(tuple(theirs), abs=0.04)
