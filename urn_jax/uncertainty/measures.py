"""From sampled logits to the two maps that stage 2 takes: y_m and y_u."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from urn_jax.model.padding import Plane

Samples = Float[Array, "samples batch height width"]
Measure = Callable[[Samples], tuple[Plane, Plane]]


def mean_and_deviation(logits: Samples) -> tuple[Plane, Plane]:
    """Mean and sample standard deviation of the probabilities. This is what people are shown."""
    probabilities = jax.nn.sigmoid(logits)
    return probabilities.mean(0), probabilities.std(0, ddof=1)


def paper(logits: Samples) -> tuple[Plane, Plane]:
    """The mean probability, and the sigmoid of its standard deviation: 0.5 to 0.64."""
    mean, deviation = mean_and_deviation(logits)
    return mean, jax.nn.sigmoid(deviation)


def release(logits: Samples) -> tuple[Plane, Plane]:
    """As in the authors' code: the mean logit, and the sigmoid of the logits' variance."""
    return logits.mean(0), jax.nn.sigmoid(logits.var(0, ddof=1))


def variance(logits: Samples) -> tuple[Plane, Plane]:
    """The mean probability, and 4 × the probabilities' variance: 0 to 1."""
    probabilities = jax.nn.sigmoid(logits)
    return probabilities.mean(0), 4 * probabilities.var(0)


def _bits(p: Array) -> Array:
    return (jax.scipy.special.entr(p) + jax.scipy.special.entr(1 - p)) / jnp.log(2)


def entropy(logits: Samples) -> tuple[Plane, Plane]:
    """The mean probability, and its binary entropy in bits: 0 to 1."""
    mean = jax.nn.sigmoid(logits).mean(0)
    return mean, _bits(mean)


def mutual_information(logits: Samples) -> tuple[Plane, Plane]:
    """The mean probability p̄, and H(p̄) − mean H(p): the entropy that is due to disagreement."""
    mean, total = entropy(logits)
    return mean, jnp.maximum(total - _bits(jax.nn.sigmoid(logits)).mean(0), 0)


MEASURES: dict[str, Measure] = {
    measure.__name__: measure for measure in (paper, release, variance, entropy, mutual_information)
}
