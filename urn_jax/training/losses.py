"""The paper's loss."""

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Bool, Scalar

from urn_jax.config.schema import LossWeights
from urn_jax.model.padding import Plane, Sizes, inside
from urn_jax.model.stages import image_logit

# About the image logit at which a trained network's threshold lies.
_ALARM = 2.0


def weighted_bce(logits: Plane, truth: Plane, valid: Array, positive: float) -> Scalar:
    """The mean over valid pixels of −w·y·log p − (1 − y)·log(1 − p)."""
    each = optax.sigmoid_binary_cross_entropy(logits, truth) * (1 + (positive - 1) * truth)
    return (each * valid).sum() / valid.sum()


def dice(logits: Plane, truth: Plane, valid: Array) -> Scalar:
    """1 − (2Σpy + 1) / (Σp² + Σy² + 1), with sums over the whole batch."""
    p = jax.nn.sigmoid(logits) * valid
    return 1 - (2 * (p * truth).sum() + 1) / ((p * p + truth).sum() + 1)


def splice_loss(
    logits: Plane,
    masks: Bool[Array, "batch height width"],
    sizes: Sizes | None,
    weights: LossWeights,
) -> tuple[Scalar, dict[str, Scalar]]:
    """γ_b·BCE + γ_d·Dice + γ_c·BCE of the largest logit + the mining term, and each term alone.

    An image is spliced if its mask marks any pixel.
    """
    valid = jnp.ones_like(masks) if sizes is None else inside(sizes, *masks.shape[1:])
    truth = (masks & valid).astype(jnp.float32)
    peaks, spliced = image_logit(logits, sizes), truth.max((1, 2))
    terms = {
        "bce": weighted_bce(logits, truth, valid, weights.positive),
        "dice": dice(logits, truth, valid),
        "image": optax.sigmoid_binary_cross_entropy(peaks, spliced).mean(),
        "mining": (jax.nn.relu(peaks - _ALARM) * (1 - spliced)).mean(),
    }
    return jnp.asarray(sum(getattr(weights, name) * term for name, term in terms.items())), terms
