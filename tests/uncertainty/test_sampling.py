import jax
import numpy as np
import pytest
from scipy.special import expit
from scipy.stats import bernoulli as coin

from tests.helpers import COMPACT_LIKE, PAPER_LIKE, assert_trees_close, fresh, jittered
from urn_jax.model import Stage1
from urn_jax.uncertainty import MEASURES, mc_dropout
from urn_jax.uncertainty.dropout import bernoulli, keep_mask

KEY = jax.random.key(3)
STAGE = Stage1(PAPER_LIKE)


@pytest.fixture(scope="module")
def sampled():
    images = np.random.default_rng(0).integers(256, size=(3, 16, 16, 3), dtype=np.uint8)
    variables = jittered(fresh(PAPER_LIKE, 1))
    run = jax.jit(lambda x, n: mc_dropout(STAGE, variables, x, None, KEY, n), static_argnums=1)
    return images, variables, run


def test_vmap_equals_a_loop(sampled):
    images, variables, run = sampled
    one = jax.jit(lambda k: STAGE.apply(variables, images, dropout=bernoulli(k, 0.5, shared=True)))
    looped = np.stack([one(jax.random.fold_in(KEY, i)) for i in range(4)])
    assert_trees_close(run(images, 4), looped)
    assert looped.std(0).mean() > 0.01


def test_samples_depend_on_their_number_not_on_batch_or_count(sampled):
    images, _, run = sampled
    assert_trees_close(run(images[2:], 2), run(images, 4)[:2, 2:])


def test_what_precedes_dropout_is_computed_once():
    images = np.zeros((1, 16, 16, 3), np.uint8)
    variables = fresh(COMPACT_LIKE, 1)
    traced = jax.make_jaxpr(
        lambda: mc_dropout(Stage1(COMPACT_LIKE), variables, images, None, KEY, 7)
    )()
    batches = {
        (e.outvars[0].aval.shape[0], "decoder" in str(e.source_info.name_stack))
        for e in traced.eqns
        if e.primitive.name == "conv_general_dilated"
    }
    assert {size for size, in_decoder in batches if not in_decoder} == {1}
    assert (7, True) in batches


@pytest.mark.parametrize("rate", [0.5, 0.125, 0.3])
def test_masks_have_their_rate_and_ignore_the_canvas(rate):
    large = np.array(keep_mask(KEY, rate, (1, 40, 50, 37)))
    assert large.mean() == pytest.approx(1 - rate, abs=0.01)
    for axis in (1, 2, 3):
        assert abs(np.corrcoef(large.ravel(), np.roll(large, 1, axis).ravel())[0, 1]) < 0.02
    np.testing.assert_array_equal(keep_mask(KEY, rate, (1, 8, 12, 37)), large[:, :8, :12])


def test_training_masks_differ_by_image_and_keep_the_mean():
    dropped = np.array(bernoulli(KEY, 0.25, shared=False)(np.ones((2, 32, 32, 16), "f"), 0))
    assert (dropped[0] != dropped[1]).any()
    assert dropped.mean() == pytest.approx(1, abs=0.02)


def test_measures(rng):
    logits = 3 * rng.standard_normal((5, 2, 4, 4), np.float32)
    p = expit(logits)
    assert_trees_close(MEASURES["paper"](logits), (p.mean(0), expit(p.std(0, ddof=1))))
    assert_trees_close(MEASURES["release"](logits), (logits.mean(0), expit(logits.var(0, ddof=1))))
    assert_trees_close(
        MEASURES["entropy"](logits), (p.mean(0), coin.entropy(p.mean(0)) / np.log(2))
    )
