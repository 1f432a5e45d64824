"""Links between copies, and the findings that they make."""

import collections
import dataclasses
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from urn_jax.core.boxes import Box
from urn_jax.core.images import Mask, Pixels
from urn_jax.matching import affine
from urn_jax.matching.affine import Change
from urn_jax.matching.pairs import Match
from urn_jax.screening.findings import Finding, Location, Observation
from urn_jax.screening.repeats.causes import Cause, cause
from urn_jax.screening.repeats.copies import Copy


class Link(NamedTuple):
    """Two places that show the same pixels. They can lie in one panel.

    Attributes:
        matrix: The 3×3 affine map from (x, y, 1) in `pixels` to `other_pixels`.
        outlines: Around the parts of `pixels` that are repeated.
        verified: False means "alike, please look".
        identical: The very same pixels, perhaps mirrored or turned by a right angle.
        expected: Why the repeat is ordinary, if it is.
        change: From this place to the other, in the pixels of their figures.
        regions: The boxes around what is repeated, in those two figures.
    """

    here: Copy
    there: Copy
    matrix: np.ndarray
    outlines: Sequence[np.ndarray]
    verified: bool
    identical: bool
    expected: Cause | None
    change: Change
    regions: tuple[Box, Box]

    @classmethod
    def of(cls, here: Copy, there: Copy, found: Match, *, reverse: bool = False) -> "Link":
        """From a match of `here` with `there`. With `reverse`, the link leads the other way."""
        a, b, matrix = here.pixels(), there.pixels(), found.pose.matrix
        expected = cause(here, there, a, b, found)
        region = found.evidence.region.view(np.uint8)
        outlines = cv2.findContours(region, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
        outlines = [outline[:, 0] for outline in outlines] or [found.pose.inliers]
        if reverse:
            outlines = [affine.transformed(matrix, outline) for outline in outlines]
            here, there, a, b, matrix = there, here, b, a, np.linalg.inv(matrix)
        ours, theirs, points = here.to_figure(a), there.to_figure(b) @ matrix, np.vstack(outlines)
        change = Change.of(theirs @ np.linalg.inv(ours), found.pose.inverted)
        regions = _bounds(ours, points) & here.box, _bounds(theirs, points) & there.box
        facts = found.verified, found.identical, expected, change, regions
        return cls(here, there, matrix, outlines, *facts)

    @property
    def location(self) -> Location:
        return self.here.location

    @property
    def other(self) -> Location:
        return self.there.location

    @property
    def pixels(self) -> Pixels:
        return self.here.pixels()

    @property
    def other_pixels(self) -> Pixels:
        return self.there.pixels()

    @property
    def region(self) -> Mask:
        """The part of `pixels` that is repeated."""
        outlines = [np.rint(outline).astype(np.int32) for outline in self.outlines]
        return np.asarray(cv2.fillPoly(np.zeros(self.pixels.shape[:2], np.uint8), outlines, 1) > 0)


def _bounds(matrix: np.ndarray, centres: np.ndarray) -> Box:
    """The box around some pixels under a map."""
    x0, y0, x1, y1 = affine.bounds(np.rint(affine.transformed(matrix, centres)))
    return Box(x0, y0, x1 + 1, y1 + 1)


@dataclasses.dataclass(frozen=True)
class Reuse(Finding):
    """All copies of one picture. `links` join them, and `implied` are the other matched pairs."""

    kind = "reuse"
    links: Sequence[Link]
    implied: Sequence[Link] = ()

    @property
    def ordinary(self) -> bool:
        return all(link.expected for link in self.links)

    @property
    def locations(self) -> list[Location]:
        return [location for link in self.links for location in (link.location, link.other)]

    def observations(self) -> Iterator[Observation]:
        for link in (*self.links, *self.implied):
            facts = {
                "region": link.regions[0],
                "other": {**link.other._asdict(), "region": link.regions[1]},
                "verified": link.verified,
                "identical": link.identical,
                "expected": link.expected,
                "change": link.change._asdict(),
            }
            yield Observation(link.location, facts)


def findings(links: Iterable[Link]) -> Iterator[Reuse]:
    """One for each set of copies that links connect. Clones within a panel, and expected repeats,
    make sets of their own, so that they neither hide nor swell one that needs a look."""
    parents: dict[Hashable, Hashable] = {}

    def root(link: Link, copy: Copy) -> Hashable:
        node: Hashable = (copy, link.here is link.there, link.expected is None)
        while (parent := parents.get(node)) is not None:
            node = parent
        return node

    marked = []
    for link in sorted(links, key=lambda link: (not link.verified, not link.identical)):
        ours, theirs = root(link, link.here), root(link, link.there)
        if ours != theirs:
            parents[theirs] = ours
        marked.append((link, ours == theirs and link.here is not link.there))
    groups: dict[Hashable, tuple[list[Link], ...]] = collections.defaultdict(lambda: ([], []))
    for link, is_implied in marked:
        groups[root(link, link.here)][is_implied].append(link)
    yield from (Reuse(shown[0].location, shown, implied) for shown, implied in groups.values())
