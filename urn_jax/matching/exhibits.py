"""A picture as matching sees it."""

import functools
from typing import NamedTuple

import numpy as np

from urn_jax.core.images import Mask, Pixels
from urn_jax.matching.detail import Detail, grey_of
from urn_jax.matching.evidence import Worth
from urn_jax.matching.identity import Identity
from urn_jax.matching.keypoints import Keypoints
from urn_jax.matching.lanes import NO_RUNS, Runs, runs_of
from urn_jax.matching.profiles import Profile


class Description(NamedTuple):
    """All that proposes poses. It is a few dozen kilobytes, so thousands can be kept."""

    identity: Identity
    keypoints: Keypoints
    runs: Runs


class Exhibit:
    """A picture, and what has been worked out about it so far. Nothing is until it is needed.

    Args:
        pixels: At the size to match it at, such as `working_copy` gives.
        profile: Of its kind.
        region: The part to match. By default, all that the profile takes for evidence.
        description: If it is known from an earlier exhibit of the same picture.
    """

    def __init__(
        self,
        pixels: Pixels,
        profile: Profile,
        region: Mask | None = None,
        description: Description | None = None,
    ) -> None:
        self.pixels, self.profile = pixels, profile
        self._region, self._description = region, description

    @functools.cached_property
    def grey(self) -> np.ndarray:
        return grey_of(self.pixels)

    @property
    def region(self) -> Mask:
        if self._region is None:
            self._region = ~self.profile.ignored(self.pixels)
        return self._region

    @property
    def description(self) -> Description:
        if self._description is None:
            runs = runs_of(self.grey) if self.profile.has_lanes else NO_RUNS
            keypoints = Keypoints.of(self.grey, self.region)
            self._description = Description(Identity.of(self.pixels), keypoints, runs)
        return self._description

    @functools.cached_property
    def detail(self) -> Detail:
        return Detail(self.pixels, self.region)

    @functools.cached_property
    def worth(self) -> Worth:
        return Worth.of(self.detail)
