import dataclasses

import numpy as np

from tests.helpers import PAPER_LIKE
from urn_jax.model import guidance

SIZES = np.array([[5, 8], [6, 3]])


def prepared(y_u, sizes=SIZES, **switches):
    return np.asarray(guidance.prepared(dataclasses.replace(PAPER_LIKE, **switches), y_u, sizes))


def test_each_switch_acts_on_an_images_own_pixels(rng):
    y_u = rng.uniform(0.5, 0.64, (2, 6, 8)).astype("f")
    assert np.array_equal(prepared(y_u), y_u)
    assert not prepared(y_u, uncertainty="zeroed").any()
    for i, (h, w) in enumerate(SIZES):
        own = y_u[i, :h, :w]
        stretched = prepared(y_u, own_range=True)[i, :h, :w]
        np.testing.assert_allclose(stretched, (own - own.min()) / np.ptp(own), atol=1e-6)
        rolled = np.roll(own, (-(h // 2), -(w // 2)), (0, 1))
        assert np.array_equal(prepared(y_u, uncertainty="shuffled")[i, :h, :w], rolled)
        assert np.array_equal(prepared(own[None], None, uncertainty="shuffled")[0], rolled)


def test_samples_that_agree_are_not_stretched_into_noise(rng):
    assert prepared(rng.uniform(0.5, 0.5001, (2, 6, 8)), own_range=True).max() < 0.02
