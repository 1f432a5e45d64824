import re

import jax
import numpy as np
import pytest
from scipy.special import expit
from scipy.stats import bernoulli as coin

from tests.helpers import COMPACT_LIKE, PAPER_LIKE, assert_trees_close, fresh, jittered
from urn_jax.model import Stage1
from urn_jax.uncertainty import MEASURES, SAMPLERS, Network, Sampling
from urn_jax.uncertainty.dropout import bernoulli, keep_mask
from urn_jax.uncertainty.network import ensemble_of

KEY = jax.random.key(3)
STAGE = Stage1(PAPER_LIKE)


@pytest.fixture(scope="module")
def sampled():
    images = np.random.default_rng(0).integers(256, size=(3, 16, 16, 3), dtype=np.uint8)
    variables = jittered(fresh(PAPER_LIKE, 1))
    run = jax.jit(
        lambda x, n: Sampling(n).draw(Network(PAPER_LIKE, variables), x, None, KEY),
        static_argnums=1,
    )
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


@pytest.mark.parametrize(
    ("sampler", "layers"),
    [
        ("mc_dropout", "decoder"),
        ("last_dropout", f"decoder{len(COMPACT_LIKE.decoder_widths) - 1}/conv2"),
    ],
)
def test_what_precedes_dropout_is_computed_once(sampler, layers):
    images = np.zeros((1, 16, 16, 3), np.uint8)
    variables = fresh(COMPACT_LIKE, 1)
    traced = jax.make_jaxpr(
        lambda: Sampling(7, sampler=sampler).draw(
            Network(COMPACT_LIKE, variables), images, None, KEY
        )
    )()
    repeated = [
        str(e.source_info.name_stack)
        for e in traced.eqns
        if e.primitive.name == "conv_general_dilated" and e.outvars[0].aval.shape[0] == 7
    ]
    assert repeated
    assert all(re.search(layers, name) for name in repeated)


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
    information = (coin.entropy(p.mean(0)) - coin.entropy(p).mean(0)) / np.log(2)
    assert_trees_close(MEASURES["mutual_information"](logits), (p.mean(0), information))
    assert_trees_close(MEASURES["variance"](logits), (p.mean(0), 4 * p.var(0)))


class Transparent:
    """In place of a network: its logits are one channel of its input, after dropout."""

    rate, last_site = 0.5, 0

    def __call__(self, images, sizes, dropout=lambda x, site: x, member=0):
        return dropout(images.astype("f"), 0)[..., 0] + np.arange(images.shape[2]) + member


def drawn(sampler, samples=4, **options):
    images = np.full((1, 6, 8, 3), 100, np.uint8)
    logits = Sampling(samples, sampler=sampler, **options).draw(
        Transparent(), images, np.array([[4, 5]]), KEY
    )
    return np.asarray(logits)[:, 0, :4, :5]


@pytest.mark.parametrize("sampler", SAMPLERS)
def test_chunks_change_nothing(sampler):
    assert_trees_close(drawn(sampler, 7, chunk=3), drawn(sampler, 7), 1e-6)


def test_each_sampler_does_what_it_says():
    plain = 100 + np.arange(5)
    pairs = drawn("antithetic").reshape(2, 2, 4, 5)
    assert (pairs.mean(1) == plain).all()
    assert (pairs[0] != pairs[1]).any()
    channels = drawn("channel_dropout", 16) - plain
    assert not channels.std((1, 2)).any()
    assert set(channels.ravel()) == {-100, 100}
    flipped = drawn("flips", 5)
    assert (flipped[:4, 0] == [plain, plain[::-1], plain[::-1], plain]).all()
    assert (flipped[4] != plain).all()


def test_flips_are_undone_and_ignore_padding(sampled):
    images, variables, _ = sampled
    padded, network = (
        np.pad(images[:1], ((0, 0), (0, 8), (0, 8), (0, 0))),
        Network(PAPER_LIKE, variables),
    )
    got = jax.jit(
        lambda: Sampling(4, sampler="flips").draw(network, padded, np.array([[16, 16]]), KEY)
    )()
    alone = jax.jit(lambda x: network(x, None))
    for sample, axes in zip(got, ((), (1, 2), (2,), (1,)), strict=True):
        assert_trees_close(sample[:, :16, :16], np.flip(alone(np.flip(images[:1], axes)), axes))


def test_scales_show_a_smaller_image_and_put_its_logits_back():
    seen = []

    def network(images, sizes, dropout):
        seen.append(sizes.tolist())
        return images[..., 0].astype("f")

    network.rate = 0
    ramp = np.add.outer(3 * np.arange(24), 2 * np.arange(48)).astype("u1")
    images = np.where(np.arange(48) < 40, ramp, 255).astype("u1")[None, ..., None].repeat(3, -1)
    images[:, 20:] = 255
    for number in range(6):
        logits = SAMPLERS["scales"](network, images, np.array([[20, 40]]), KEY, np.int32(number))
        error = np.abs(logits[0] - ramp)[:20, :40]
        assert error[3:-3, 3:-3].max() < 0.5, "a ramp comes back where it was"
        assert error.max() < 4, "and the padding reaches no edge"
    assert seen == [[[20, 40]]] * 2 + [[[16, 32]]] * 2 + [[[13, 26]]] * 2


def test_an_ensemble_samples_each_run(sampled):
    images, variables, _ = sampled
    runs = [variables, jittered(variables, 1)]
    network = Network(PAPER_LIKE, ensemble_of(runs))
    got = jax.jit(lambda: Sampling(2, sampler="ensemble").draw(network, images, None, KEY))()
    assert_trees_close(got, np.stack([jax.jit(STAGE.apply)(run, images) for run in runs]))
