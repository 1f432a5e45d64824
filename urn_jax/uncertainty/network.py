"""Stage 1 as a sampler sees it: one trained network, or an ensemble of them."""

import dataclasses
from collections.abc import Sequence

import jax
import jax.numpy as jnp
from jaxtyping import Array

from urn_jax.model import Architecture, Stage1, Variables
from urn_jax.model.features import Images
from urn_jax.model.layers import Dropout, no_dropout
from urn_jax.model.padding import Plane, Sizes


def ensemble_of(several: Sequence[Variables]) -> Variables:
    """Joins several stage 1s' variables into one tree. A single one is returned as it is."""
    return (
        {"members": {f"{i:03d}": v for i, v in enumerate(several)}} if several[1:] else several[0]
    )


def members(variables: Variables) -> list[Variables]:
    """The inverse of `ensemble_of`."""
    return [v for _, v in sorted(variables.get("members", {"": variables}).items())]


@dataclasses.dataclass(frozen=True)
class Network:
    """A trained stage 1 as a function of images. Its batch norm is in inference mode."""

    arch: Architecture
    variables: Variables

    @property
    def rate(self) -> float:
        """The dropout rate that it was trained with."""
        return self.arch.dropout_rate

    @property
    def last_site(self) -> int:
        """The number of the last place that has dropout."""
        return len(self.arch.widths) + len(self.arch.decoder_widths) - 1

    def __call__(
        self,
        images: Images,
        sizes: Sizes | None,
        dropout: Dropout = no_dropout,
        member: int | Array = 0,
    ) -> Plane:
        """Pixel logits. `member`, modulo an ensemble's size, picks one of its networks."""
        variables, *others = several = members(self.variables)
        if others:
            variables = jax.tree.map(lambda *xs: jnp.stack(xs)[member % len(several)], *several)
        return jnp.asarray(Stage1(self.arch).apply(variables, images, sizes, dropout=dropout))
