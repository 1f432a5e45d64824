"""A sampler and a measure, and how many samples to draw."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import PRNGKeyArray

from urn_jax.core.errors import InputError
from urn_jax.model.features import Images
from urn_jax.model.padding import Plane, Sizes
from urn_jax.uncertainty.measures import MEASURES, Measure, Samples
from urn_jax.uncertainty.network import Network
from urn_jax.uncertainty.samplers import SAMPLERS, Sampler, samples_without_dropout

_CUSTOM = "custom:"


def stored_name(function: Callable[..., Any]) -> str:
    """What files keep of a user's own sampler or measure, since loading them runs no code."""
    return _CUSTOM + getattr(function, "__name__", "unnamed")


@dataclasses.dataclass(frozen=True)
class Sampling:
    """How stage 1 is sampled. Hashable, so it can be a static argument of `jit`.

    Attributes:
        samples: The paper's n_s.
        measure: A name in `MEASURES`, or a function.
        sampler: A name in `SAMPLERS`, or a function.
        chunk: How many samples to draw at a time, to bound memory. Zero means all.
        blend: Not in the paper. The samples' share in the final logits, beside stage 2's.
    """

    samples: int = 5
    measure: str | Measure = "paper"
    sampler: str | Sampler = "mc_dropout"
    chunk: int = 0
    blend: float = 0.0

    def __post_init__(self) -> None:
        if self.samples < 2:
            raise ValueError("samples must be 2 or more")
        if self.chunk < 0:
            raise ValueError("chunk must be 0 or more")
        if not 0 <= self.blend < 1:
            raise ValueError("blend must be in [0, 1)")
        for key, known in (("measure", MEASURES), ("sampler", SAMPLERS)):
            value = getattr(self, key)
            if not (callable(value) or value in known or value.startswith(_CUSTOM)):
                raise ValueError(f"{key} must be a function, or one of {', '.join(known)}")

    def check_functions(self) -> None:
        """Raises an `InputError` if only the `stored_name` of a function is known."""
        for key in ("measure", "sampler"):
            if str(value := getattr(self, key)).startswith(_CUSTOM):
                raise InputError(
                    f"sampling.{key} is a user's own function, {value.removeprefix(_CUSTOM)}. "
                    "Loading a run never imports code: give the Python file that defines it, "
                    "with --config"
                )

    def varies(self, dropout_rate: float) -> bool:
        """Whether the samples all differ on a network that has this dropout rate."""
        if dropout_rate or callable(self.sampler):
            return True
        return self.samples <= samples_without_dropout(self.sampler)

    def check_varies(self, dropout_rate: float) -> None:
        """Raises an `InputError` if samples would repeat, and so understate the uncertainty."""
        if not self.varies(dropout_rate):
            raise InputError(
                f"sampling.sampler={self.sampler} needs a model.dropout_rate above 0 to draw "
                f"{self.samples} different samples. `scales` and up to 4 `flips` need none"
            )

    @property
    def is_custom(self) -> bool:
        return callable(self.measure) or callable(self.sampler)

    def draw(
        self, network: Network, images: Images, sizes: Sizes | None, key: PRNGKeyArray
    ) -> Samples:
        """Draws all samples of stage 1's logits, in one `vmap` over their numbers.

        Whatever does not depend on the number, such as the layers before the first dropout, is thus
        computed once.
        """
        sampler = SAMPLERS[self.sampler] if isinstance(self.sampler, str) else self.sampler
        numbers = jnp.arange(self.samples)

        def of_one(image: Images, size: Sizes | None) -> Plane:
            sample = functools.partial(sampler, network, image, size, key)
            if 0 < self.chunk < self.samples:
                return jnp.asarray(jax.lax.map(sample, numbers, batch_size=self.chunk))[:, 0]
            return jax.vmap(sample)(numbers)[:, 0]

        # With images as the outer axis, a convolution's batch stays split over the devices.
        singles = jax.tree.map(lambda x: x[:, None], (images, sizes))
        return jax.vmap(of_one, out_axes=1)(*singles)

    def blended(self, refined: Plane, samples: Samples) -> Plane:
        """The final logits: (1 − blend) × stage 2's + blend × the samples' mean."""
        return refined + self.blend * (samples.mean(0) - refined) if self.blend else refined

    def guidance(self, samples: Samples) -> tuple[Plane, Plane]:
        """y_m and y_u, the two maps that stage 2 takes."""
        return (MEASURES[self.measure] if isinstance(self.measure, str) else self.measure)(samples)
