"""What counts as proof for each kind of picture."""

import dataclasses
import math

from urn_jax.matching.evidence import Evidence


@dataclasses.dataclass(frozen=True)
class Bar:
    """One way to prove a match: the least of each measure of `Evidence`."""

    shared: float = -math.inf
    grain: float = -math.inf
    fit: float = -math.inf
    share: float = -math.inf

    def is_met(self, evidence: Evidence) -> bool:
        return all(getattr(evidence, name) >= least for name, least in vars(self).items())


@dataclasses.dataclass(frozen=True)
class Profile:
    """`proofs` are alternatives. The numbers weigh the measures into a score, which only ranks.

    A `binding` profile's proof is needed even if the other picture is of another kind.
    """

    name: str
    proofs: tuple[Bar, ...]
    shared: float
    likeness: float
    grain: float = 0
    closeness: float = 0
    binding: bool = False

    def proves(self, evidence: Evidence) -> bool:
        return any(bar.is_met(evidence) for bar in self.proofs)

    def score(self, evidence: Evidence) -> float:
        return (
            self.shared * evidence.shared
            + self.likeness * evidence.likeness
            + self.grain * max(evidence.grain, 0)
            + self.closeness * evidence.closeness
        )


# Bands agree locally with those of any blot, so it is the grain that proves.
BLOT = Profile("blot", (Bar(grain=25),), shared=0.1, likeness=10, grain=1, binding=True)
# Two specimens of one kind agree along stretches of their outlines, and loosely.
PHOTOGRAPH = Profile(
    "photograph",
    (Bar(shared=12, fit=0.25, share=0.3), Bar(shared=60, fit=0.6)),
    shared=1,
    likeness=1,
    closeness=10,
)
