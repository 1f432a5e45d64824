"""A sampler and a measure, and how many samples to draw."""

import dataclasses
import functools

import jax
import jax.numpy as jnp
from jaxtyping import PRNGKeyArray

from urn_jax.model.features import Images
from urn_jax.model.padding import Plane, Sizes
from urn_jax.uncertainty.measures import MEASURES, Measure, Samples
from urn_jax.uncertainty.network import Network
from urn_jax.uncertainty.samplers import SAMPLERS, Sampler

CUSTOM = "custom:"
"""What is stored of a user's own function is this, and its name."""


@dataclasses.dataclass(frozen=True)
class Sampling:
    """Hashable, so it can be a static argument of `jit`.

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
            if str(value := getattr(self, key)).startswith(CUSTOM):
                raise ValueError(
                    f"{key} is a user's own function, {value.removeprefix(CUSTOM)}. Loading a run "
                    "never imports code: give the config file that defines it, with --config"
                )
            if not callable(value) and value not in known:
                raise ValueError(f"{key} must be a function, or one of {', '.join(known)}")

    @property
    def is_custom(self) -> bool:
        return callable(self.measure) or callable(self.sampler)

    def draw(
        self, network: Network, images: Images, sizes: Sizes | None, key: PRNGKeyArray
    ) -> Samples:
        """One `vmap` over the samples' numbers. Whatever does not depend on the number, such as
        the layers before the first dropout, is thus computed once."""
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
        """The final logits, from those of stage 2."""
        return refined + self.blend * (samples.mean(0) - refined) if self.blend else refined

    def guidance(self, samples: Samples) -> tuple[Plane, Plane]:
        """y_m and y_u, the two maps that stage 2 takes."""
        return (MEASURES[self.measure] if isinstance(self.measure, str) else self.measure)(samples)
