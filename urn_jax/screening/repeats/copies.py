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
# In points: a logo's shorter side is under the first, and it keeps its place within the second.
_LOGO_SIDE, _SAME_PLACE = 50, 2
# Furniture is on so many pages: if it passes for a photograph, and if for a micrograph or plot.
_PAGES_OF_A_LOGO, _PAGES_OF_A_BANNER = 2, 4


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
    """Whether identical panels are a journal's logo or banner: slim pictures, in no figure, that
    keep their height from page to page. A blot never is."""
    places = [copy.location.page_box for copy in twins]
    pages = {copy.location[:2] for copy in twins}
    needed = _PAGES_OF_A_LOGO if twins[0].kind == "photograph" else _PAGES_OF_A_BANNER
    if len(pages) < needed or None in places or any(c.figure or c.kind == "blot" for c in twins):
        return False
    boxes = np.array(places)
    slim = (boxes[0, 2:] - boxes[0, :2]).min() < _LOGO_SIDE
    # Facing pages mirror their layout, so the place across the page may differ.
    return bool(slim and np.ptp(boxes[:, 1]) < _SAME_PLACE)
