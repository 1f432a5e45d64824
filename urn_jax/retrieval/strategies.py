"""How an index is searched for a blot, and how for any other picture."""

import dataclasses
from collections.abc import Callable
from typing import Literal

import cv2
import numpy as np

from urn_jax.core.boxes import Box
from urn_jax.core.images import Mask, Pixels
from urn_jax.matching import profiles
from urn_jax.matching.detail import core_of
from urn_jax.matching.evidence import Evidence
from urn_jax.panels.finder import is_blot

# Parts with a gap narrower than this square are one.
_GAP = np.ones((7, 7), np.uint8)
# Each part costs a search. Crumbs, in pixels and as a share of the largest part, get none.
_MOST_PARTS, _CRUMB, _CRUMB_SHARE = 4, 100, 1 / 20
# A change across this share of a blot's width is a row, and a span over this share is no part.
_A_ROW, _NEARLY_ALL = 0.8, 0.9
# A part under this share of the largest does not widen a span.
_MINOR = 0.3

Round = Literal["lanes", "upright", "reversed", "sliding", "rescaled", "templates"]


def parts_of(mask: Mask) -> list[Mask]:
    """The largest connected parts. Each may have a donor of its own."""
    labels = cv2.connectedComponents(cv2.dilate(mask.view(np.uint8), _GAP))[1] * mask
    areas = np.bincount(labels.ravel())[1:]
    largest = areas.max(initial=0)
    least = min(max(_CRUMB, _CRUMB_SHARE * largest), largest)
    return [labels == i + 1 for i in np.argsort(-areas)[:_MOST_PARTS] if areas[i] >= least]


def objects_of(mask: Mask) -> list[Mask]:
    """The parts of a difference, without the halo that JPEG and smoothing spread around each."""
    return [core_of(part) for part in parts_of(mask)]


def lanes_of(mask: Mask) -> list[Mask]:
    """The whole lanes or rows that a mask touches. Two blots' backgrounds can be equal, so their
    difference shows only part of what was pasted."""
    parts = parts_of(mask)
    if not parts:
        return []
    # A far smaller part is where the host fits badly, and would stretch the span over its lanes.
    main = [part for part in parts if part.sum() > _MINOR * parts[0].sum()]
    box, span = Box.bounding(np.any(main, 0)), np.zeros_like(mask)
    is_row = box.width > _A_ROW * span.shape[1]
    span[np.s_[box.y0 : box.y1] if is_row else np.s_[:, box.x0 : box.x1]] = True
    return [span] if span.mean() < _NEARLY_ALL else parts


@dataclasses.dataclass(frozen=True)
class Strategy:
    """All that tracing does differently for one kind of picture.

    Attributes:
        profile: What proves a match.
        binding: Whether that proof is needed of such a source even if the query is another kind.
        score: Ranks the matches.
        host_rounds: The ever wider searches for a host.
        donor_rounds: The same for a donor.
        weighed: The fewest and the most candidates of a round that are weighed.
        frame_power: How much it counts for a host that it agrees along the query's border.
        proof_first: Whether a verified match is a likelier host than any that is not.
        may_host: Whether an unverified match may still serve as the host.
        explained: A search ends when a verified source agrees on this share of its region.
        host_agreement: The share of the query that a host must agree on.
        host_change: The share of the query that may differ from its host.
        pasted: From where the query differs from its host, to the regions that were pasted.
        localizer: What says where the splice is, if no host is found.
    """

    profile: profiles.Profile
    binding: bool
    score: Callable[[Evidence], float]
    host_rounds: tuple[Round, ...]
    donor_rounds: tuple[Round, ...]
    weighed: tuple[int, int]
    frame_power: int
    proof_first: bool
    may_host: Callable[[Evidence], bool]
    explained: float
    host_agreement: float
    host_change: float
    pasted: Callable[[Mask], list[Mask]]
    localizer: Literal["junctions", "double_jpeg"]


BLOTS = Strategy(
    profiles.BLOT,
    # Bands agree locally with those of any blot, so what they share counts for little.
    binding=True,
    score=lambda e: (
        0.1 * e.shared
        + 5 * e.likeness
        + max(e.grain, 0)
        + 10 * max(e.shape - 1, 0) ** 2
        + 15 * e.snugness**2
    ),
    # Small patches of all blots look alike, so few are weighed before whole lanes are slid.
    host_rounds=("lanes", "upright", "reversed", "sliding"),
    donor_rounds=("lanes", "upright", "reversed", "sliding"),
    weighed=(4, 4),
    # The border is blank. Grain seldom survives JPEG, yet the bands can still align a host.
    frame_power=0,
    proof_first=False,
    may_host=lambda e: e.likeness > 1 or e.shape > 3,
    # Lanes from the donor can fill nearly half of a blot, and must not end the search for its host.
    explained=0.5,
    host_agreement=0,
    # Lanes from one blot can outscore the host, which still explains more of the picture.
    host_change=0.55,
    pasted=lanes_of,
    localizer="junctions",
)
PHOTOGRAPHS = Strategy(
    profiles.SCENE,
    binding=False,
    score=lambda e: e.shared + e.likeness + 10 * e.closeness,
    host_rounds=("upright",),
    donor_rounds=("upright", "rescaled", "templates"),
    weighed=(3, 30),
    # A large donor can explain more than the host, but seldom the frame around it.
    frame_power=2,
    proof_first=True,
    may_host=lambda e: False,
    explained=0.3,
    host_agreement=0.15,
    host_change=1,
    pasted=objects_of,
    localizer="double_jpeg",
)


def strategy_for(pixels: Pixels) -> Strategy:
    return BLOTS if is_blot(pixels) else PHOTOGRAPHS
