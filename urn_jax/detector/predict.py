"""The one prediction function, which training, evaluation and screening share. It is pure."""

from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import PRNGKeyArray

from urn_jax.model import Architecture, Stage2, Variables
from urn_jax.model.features import Images
from urn_jax.model.padding import Plane, Sizes
from urn_jax.uncertainty import Network, Sampling
from urn_jax.uncertainty.measures import mean_and_deviation


class Maps(NamedTuple):
    """What the networks make of a batch of images.

    Attributes:
        logits: The final ones.
        coarse: The logit of stage 1's mean probability.
        deviation: The standard deviation of stage 1's probabilities.
        measure: y_u, the uncertainty that stage 2 is given.
    """

    logits: Plane
    coarse: Plane
    deviation: Plane
    measure: Plane


def predict(
    arch: Architecture,
    sampling: Sampling,
    stage1: Variables,
    stage2: Variables | None,
    images: Images,
    sizes: Sizes | None,
    key: PRNGKeyArray,
) -> Maps:
    """Samples stage 1 and refines the result. Without `stage2`, the mean is the result."""
    samples = sampling.draw(Network(arch, stage1), images, sizes, key)
    mean, deviation = mean_and_deviation(samples)
    # 1 − mean would round to zero where stage 1 is sure, and tie all such images.
    coarse = jnp.log(mean + 1e-30) - jnp.log(mean_and_deviation(-samples)[0] + 1e-30)
    mask, uncertainty = sampling.guidance(samples)
    if stage2 is None:
        return Maps(coarse, coarse, deviation, uncertainty)
    logits = jnp.asarray(Stage2(arch).apply(stage2, images, mask, uncertainty, sizes))
    return Maps(sampling.blended(logits, samples), coarse, deviation, uncertainty)
