"""Matches one picture with another."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from urn_jax.core.images import Mask, Pixels
from urn_jax.matching import alignment
from urn_jax.matching.detail import Detail, grey_of
from urn_jax.matching.evidence import Evidence, Worth, weigh
from urn_jax.matching.poses import Pose
from urn_jax.matching.profiles import Profile

# One more than the two points that any similarity fits.
_FEWEST_POINTS = 3


class Exhibit:
    """A picture, or a region of it, with what matching has worked out about it so far."""

    def __init__(self, pixels: Pixels, profile: Profile, region: Mask | None = None) -> None:
        self.pixels, self.profile = pixels, profile
        self.region = np.ones(pixels.shape[:2], bool) if region is None else region

    @functools.cached_property
    def detail(self) -> Detail:
        return Detail(self.pixels, self.region)

    @functools.cached_property
    def worth(self) -> Worth:
        return Worth.of(self.detail)


class Match(NamedTuple):
    evidence: Evidence
    verified: bool
    score: float


def match(a: Exhibit, b: Exhibit, poses: Sequence[Pose]) -> list[Match]:
    """Refines and weighs each of the ways in which `a` may lie on `b`."""
    found = []
    for pose in poses:
        pose = alignment.refined(a.detail, grey_of(b.pixels), pose)
        evidence = weigh(a.detail, a.worth, b.pixels, pose)
        verified = len(pose.inliers) >= _FEWEST_POINTS and a.profile.proves(evidence)
        found.append(Match(evidence, verified, a.profile.score(evidence)))
    return found
