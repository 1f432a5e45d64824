"""The panels of a run, kept until all of them can be compared."""

import dataclasses
from collections.abc import Callable

import numpy as np

from urn_jax.core.boxes import Box
from urn_jax.core.images import Pixels
from urn_jax.core.spool import Spool
from urn_jax.matching import affine, profiles
from urn_jax.matching.descriptors import working_copy
from urn_jax.matching.exhibits import Description, Exhibit
from urn_jax.screening.findings import Location
from urn_jax.screening.furniture import Showing

# Nothing narrower than this many pixels can be aligned.
_SMALLEST = 8
# Grey levels. A picture that changes less along one of its axes is a blank or a colour bar.
_FLAT = 2


def is_matchable(pixels: Pixels) -> bool:
    """Whether it is large enough, and changes both across and down."""
    spans = (np.ptp(pixels, axis=axis).max() for axis in (0, 1))
    return min(pixels.shape[:2]) >= _SMALLEST and min(spans) > _FLAT


@dataclasses.dataclass(frozen=True, eq=False)
class Copy:
    """A panel, of which only this is in memory.

    Attributes:
        figure: The paper's name for the figure that it is in, where that is certain.
        pixels: Reads its working copy.
    """

    location: Location
    figure: str | None
    kind: str
    pixels: Callable[[], Pixels]

    @classmethod
    def kept(
        cls, spool: Spool, location: Location, figure: str | None, kind: str, pixels: Pixels
    ) -> "Copy":
        small = working_copy(pixels)
        read, shape = spool.put(small.tobytes()), small.shape
        return cls(location, figure, kind, lambda: np.frombuffer(read(), np.uint8).reshape(shape))

    @property
    def box(self) -> Box:
        assert self.location.box
        return self.location.box

    @property
    def showing(self) -> Showing:
        return Showing(self.location, self.figure, self.kind)

    def exhibit(self, description: Description | None = None) -> Exhibit:
        profile = profiles.BY_KIND.get(self.kind, profiles.PHOTOGRAPH)
        return Exhibit(self.pixels(), profile, description=description)

    def to_figure(self, pixels: Pixels) -> np.ndarray:
        """The map from its working copy to the pixels of its figure."""
        return affine.onto(Box.around(pixels), self.box)

    def shares_figure(self, other: "Copy") -> bool:
        """By their labels, or else by their page, or in a file without pages by their picture."""
        here, there = self.location, other.location
        if here.path != there.path:
            return False
        if self.figure and other.figure:
            return self.figure == other.figure
        return here.page == there.page and (here.page is not None or here.figure == there.figure)
