import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn import metrics as reference

from urn_jax.evaluation.metrics import Confusion, Outcome, auc, recall_at, summarize

masks = arrays(bool, (4, 5))
scores = st.lists(st.integers(-5, 5), min_size=1, max_size=60).map(np.array)


@pytest.mark.filterwarnings("ignore:A single label")
@given(masks, masks)
def test_pixel_metrics(predicted, truth):
    counts, pair = Confusion.of(predicted, truth), (truth.ravel(), predicted.ravel())
    assert counts.f1() == pytest.approx(reference.f1_score(*pair, zero_division=0))
    assert counts.mcc() == pytest.approx(reference.matthews_corrcoef(*pair))
    assert counts.inverted() == Confusion.of(~predicted, truth)


def test_mcc_of_a_large_image_does_not_overflow():
    truth = np.arange(4000 * 4000).reshape(4000, 4000) % 2 == 0
    assert Confusion.of(truth, truth).mcc() == pytest.approx(1)


@given(scores, scores, st.sampled_from([0.02, 0.1, 0.5]))
def test_image_metrics_with_ties(pristine, spliced, rate):
    labels, both = np.r_[0 * pristine, 0 * spliced + 1], np.r_[pristine, spliced]
    assert auc(pristine, spliced) == pytest.approx(reference.roc_auc_score(labels, both))
    false, true, _ = reference.roc_curve(labels, both, drop_intermediate=False)
    assert recall_at(pristine, spliced, rate) == pytest.approx(true[false <= rate].max())


def test_pixel_figures_average_over_spliced_images_only():
    figures = summarize(
        [
            Outcome(True, 2.0, Confusion(5, 0, 0, 5)),
            Outcome(True, -1.0, Confusion(0, 5, 5, 0)),
            Outcome(False, -3.0, Confusion(0, 4, 0, 6)),
        ]
    )
    expected = {"f1": 0.5, "mcc": 0, "auc": 1, "acc": 2 / 3, "f1_or_inverted": 1}
    assert figures == pytest.approx({**expected, "recall_at_2_percent": 1})


@pytest.mark.parametrize("spliced", [False, True])
def test_one_class_leaves_figures_undefined(spliced):
    figures = summarize([Outcome(spliced, 1.0, Confusion(1, 0, 0, 1))])
    assert figures["auc"] is None
    assert figures["f1"] == (1 if spliced else None)
    assert figures["acc"] == spliced
