"""What counts as proof, for each kind of picture.

The bars are fixed, so that a pair's verdict does not depend on what else is screened. They are set
for the ten thousand pairs of a long paper: `docs/duplicates.md` says how often chance meets them.
"""

import dataclasses
from collections.abc import Callable, Mapping

from urn_jax.core.images import Mask, Pixels
from urn_jax.matching.evidence import Evidence
from urn_jax.matching.lettering import frame, lettering

Bar = Mapping[str, float]
"""The least that each of some measures of `Evidence` must be."""


def _meets(evidence: Evidence, bars: tuple[Bar, ...]) -> bool:
    return any(all(getattr(evidence, name) >= bar[name] for name in bar) for bar in bars)


@dataclasses.dataclass(frozen=True)
class Standard:
    """Any of the `proofs` verifies a match, and any of the `signs` makes it worth a look."""

    proofs: tuple[Bar, ...] = ()
    signs: tuple[Bar, ...] = ()

    def proves(self, evidence: Evidence) -> bool:
        return _meets(evidence, self.proofs)

    def hints(self, evidence: Evidence) -> bool:
        return _meets(evidence, self.proofs + self.signs)


@dataclasses.dataclass(frozen=True)
class Profile:
    """All that matching does differently for one kind of picture.

    Attributes:
        between: The standard for a match with another picture.
        within: The standard for a clone in the picture itself.
        ignored: Marks the pixels that are no evidence.
        has_lanes: Whether it is matched by the shapes of its bands too.
        fewest_points: The keypoints that must agree on a pose for it to be weighed.
        edges: What a plain edge counts for in a patch. Two rims have one outline, and its curve
            passes for texture, so by default it counts against. No two bands have one outline.
    """

    between: Standard
    within: Standard
    ignored: Callable[[Pixels], Mask]
    has_lanes: bool = False
    fewest_points: int = 5
    edges: float = -0.12


# A copy agrees all through the overlap. Rims, axes and wells agree where the rest does not.
# A sliver may hold just the few dots that proposed it, so it needs twice the evidence.
_THROUGHOUT = Standard(
    proofs=(
        {"share": 0.7, "shared": 60, "overlap": 0.15},
        {"share": 0.7, "shared": 120},
        {"bulk": 0.92, "shared": 150, "overlap": 0.15},
        {"bulk": 0.92, "shared": 300},
    ),
    signs=({"share": 0.6, "shared": 30}, {"bulk": 0.8, "shared": 60}),
)
# Two pictures can also share a label that was not marked, so a patch between them needs more.
# Two round cells resemble each other too, but do not agree in a dozen places.
_STAINED = Standard(
    (*_THROUGHOUT.proofs, {"exact": 1500}), (*_THROUGHOUT.signs, {"resemblance": 0.9, "spots": 12})
)
_CLONE = Standard(({"exact": 700},), ({"exact": 100},))

MICROGRAPH = Profile(_STAINED, _CLONE, lettering)

PHOTOGRAPH = Profile(_THROUGHOUT, _CLONE, lettering)
"""Dishes, animals and organs. One rig gives each the same backdrop, so no shared patch is proof."""

FLOW = Profile(_THROUGHOUT, Standard(), lettering)
"""Dots, ticks and gates recur exactly, within a plot and between plots, so no patch is proof."""

BLOT = Profile(
    Standard(
        # Bands agree locally with those of any blot, so it is grain or a run's shape that proves.
        # One small band, with few pixels on its flanks, has the shape of many. A blot that was
        # taken for another kind is matched as that is, and must then agree nearly everywhere.
        proofs=(
            {"grain": 25},
            {"shape": 4.3, "flanks": 250},
            {"exact": 1500},
            {"share": 0.9, "shared": 200, "fit": 0.9, "likeness": 6},
        ),
        signs=({"shape": 3.5, "flanks": 140},),
    ),
    # Neighbouring lanes are more alike than any two cells.
    Standard(({"exact": 800},), ({"exact": 250},)),
    frame,
    has_lanes=True,
    # Keypoints on a row of bands agree with those of most other rows.
    fewest_points=8,
    edges=0.06,
)

SCENE = Profile(
    # Two specimens of one kind agree along stretches of their outlines, and loosely.
    Standard(({"shared": 12, "fit": 0.25, "share": 0.3}, {"shared": 60, "fit": 0.6})),
    _CLONE,
    frame,
)
"""Any picture but a blot, when a known region of it is traced, so that less is needed."""

UNKNOWN = Profile(Standard(), Standard(), frame)
"""A chart or anything else that may be built of stock parts. Only identical pixels count."""

BY_KIND = {
    "blot": BLOT,
    "micrograph": MICROGRAPH,
    "photograph": PHOTOGRAPH,
    "flow": FLOW,
    "unknown": UNKNOWN,
}
