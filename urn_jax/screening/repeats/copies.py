"""The panels of a run, kept until all of them can be compared."""

import dataclasses
from collections.abc import Callable, Sequence

import numpy as np

from urn_jax.core.boxes import Box
from urn_jax.core.images import Pixels
from urn_jax.core.spool import Spool
from urn_jax.matching import affine, profiles
from urn_jax.matching.descriptors import working_copy
from urn_jax.matching.exhibits import Description, Exhibit
from urn_jax.screening.findings import Location

# Nothing narrower than this many pixels can be aligned.
_SMALLEST = 8
# Grey levels. A picture that changes less along one of its axes is a blank or a colour bar.
_FLAT = 2
# In points: a logo is lower than the first, and it keeps its place within the second.
_LOGO_HEIGHT, _SAME_PLACE = 50, 2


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


def is_furniture(twins: Sequence[Copy]) -> bool:
    """Whether identical panels are a logo, as in several papers of one journal: small photographs,
    in no figure, at one place on their pages. A blot, micrograph or plot never is."""
    places = [copy.location.page_box for copy in twins]
    data = any(copy.figure or copy.kind in ("blot", "micrograph", "flow") for copy in twins)
    if len(twins) < 2 or data or None in places:
        return False
    boxes = np.array(places)
    small = boxes[0, 3] - boxes[0, 1] < _LOGO_HEIGHT
    # Facing pages mirror their layout, so only the height on the page must be the same.
    return bool(small and np.ptp(boxes[:, 1]) < _SAME_PLACE)
