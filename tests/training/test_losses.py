import numpy as np
import pytest
from scipy.special import expit

from urn_jax.training.losses import LossWeights, splice_loss


@pytest.mark.parametrize("sizes", [None, [[4, 6], [2, 3], [3, 6]]])
def test_matches_the_formula(rng, sizes):
    logits, masks = 2 * rng.standard_normal((3, 4, 6), np.float32), rng.random((3, 4, 6)) < 0.3
    masks[1, :2], logits[1, 0, 0] = False, 5
    windows = [np.s_[i, :h, :w] for i, (h, w) in enumerate(sizes or [(4, 6)] * 3)]
    p, y = (np.concatenate([a[w].ravel() for w in windows]) for a in (expit(logits), masks))
    bce = -np.mean(8 * y * np.log(p) + ~y * np.log(1 - p))
    dice = 1 - (2 * (p * y).sum() + 1) / ((p**2).sum() + y.sum() + 1)
    top = [(expit(logits[w].max()), masks[w].any()) for w in windows]
    image = -np.mean([np.log(q if spliced else 1 - q) for q, spliced in top])
    alarms = np.mean([max(logits[w].max() - 2, 0) * ~masks[w].any() for w in windows])
    loss, _ = splice_loss(logits, masks, sizes and np.array(sizes), LossWeights())
    assert loss == pytest.approx(0.7 * bce + 0.3 * dice + 0.35 * image, rel=1e-5)
    mined, _ = splice_loss(logits, masks, sizes and np.array(sizes), LossWeights(mining=0.5))
    assert mined - loss == pytest.approx(0.5 * alarms, abs=1e-5)
