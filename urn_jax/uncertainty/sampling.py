"""Monte Carlo dropout."""

import dataclasses

import jax
import jax.numpy as jnp
from jaxtyping import Array, PRNGKeyArray

from urn_jax.model import Stage1, Variables
from urn_jax.model.features import Images
from urn_jax.model.padding import Plane, Sizes
from urn_jax.uncertainty.dropout import bernoulli
from urn_jax.uncertainty.measures import MEASURES, Samples


@dataclasses.dataclass(frozen=True)
class Sampling:
    """How many passes to make (the paper's n_s), and the name of the measure taken of them."""

    samples: int = 5
    measure: str = "paper"

    def __post_init__(self) -> None:
        if self.samples < 2:
            raise ValueError("samples must be 2 or more")
        if self.measure not in MEASURES:
            raise ValueError(f"measure must be one of {', '.join(MEASURES)}")


def mc_dropout(
    stage: Stage1,
    variables: Variables,
    images: Images,
    sizes: Sizes | None,
    key: PRNGKeyArray,
    samples: int,
) -> Samples:
    """Logits of `samples` passes with dropout on and batch norm in inference mode.

    Only the keys are mapped, so `vmap` computes what precedes the first dropout once.
    """

    def sample(number: Array) -> Plane:
        dropout = bernoulli(jax.random.fold_in(key, number), stage.arch.dropout_rate, shared=True)
        return jnp.asarray(stage.apply(variables, images, sizes, dropout=dropout))

    return jax.vmap(sample)(jnp.arange(samples))
