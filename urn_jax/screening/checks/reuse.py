"""Panels, or parts of them, that appear twice among the inputs of a run."""

import dataclasses
import hashlib
import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import cv2
import numpy as np

from urn_jax.core.images import Mask, Pixels
from urn_jax.core.planes import scaled
from urn_jax.retrieval import reuse
from urn_jax.retrieval.index.writer import writing
from urn_jax.retrieval.pictures import Origin, Picture, objection
from urn_jax.screening.check import Check, Setup
from urn_jax.screening.findings import Finding, Location, Observation, Result
from urn_jax.screening.pages import SplitPage

_PHOTO_PIXELS = 36_000


class Link(NamedTuple):
    """Two places that show the same pixels. They can lie in one panel.

    Attributes:
        pixels, other_pixels: What the two boxes hold, at any resolution.
        matrix: The 3×3 affine map from (x, y, 1) in `pixels` to `other_pixels`.
        region: The part of `pixels` that is repeated.
        verified: False means "alike, please look".
        expected: Why the repeat is ordinary, if it is: "channels", "zoom" or "series".
        change: `mirrored`, `angle` in degrees and `scale`, from this place to the other.
    """

    location: Location
    other: Location
    pixels: Pixels
    other_pixels: Pixels
    matrix: np.ndarray
    region: Mask
    verified: bool
    expected: str | None
    change: dict[str, Any]


@dataclasses.dataclass(frozen=True)
class Reuse(Finding):
    """All copies of one picture. Each is linked to at least one other."""

    kind = "reuse"
    links: Sequence[Link]

    @property
    def ordinary(self) -> bool:
        return all(link.expected for link in self.links)

    @property
    def locations(self) -> list[Location]:
        return [location for link in self.links for location in (link.location, link.other)]

    def observations(self) -> Iterator[Observation]:
        for link in self.links:
            facts = {"verified": link.verified, "expected": link.expected, "change": link.change}
            yield Observation(link.location, {"other": link.other._asdict(), **facts})


class ReuseCheck(Check):
    """Gathers the panels in a scratch index, and searches it when all are in."""

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._writer = setup.cleanup.enter_context(writing(setup.scratch / "panels"))
        self._locations: dict[Origin, Location] = {}
        self._seen: set[tuple[str, bytes]] = set()

    def page(self, page: SplitPage) -> Sequence[Result]:
        for figure in (figure for figure in page.figures if figure.panels):
            key = page.path, hashlib.sha256(figure.pixels.tobytes()).digest()
            for panel in () if key in self._seen else figure.panels:
                pixels = panel.box.of(figure.pixels)
                if panel.kind != "blot" and panel.box.area > _PHOTO_PIXELS:
                    pixels = scaled(pixels, (_PHOTO_PIXELS / panel.box.area) ** 0.5)
                if not objection(pixels):
                    origin = Origin(page.path, figure.page, figure.number, panel.box)
                    self._locations[origin] = figure.at(panel.box)
                    self._writer.add([Picture(origin, pixels)])
            self._seen.add(key)
        return ()

    def finish(self) -> Iterator[Reuse]:
        index = self._writer.commit(self.setup.progress)
        for found in self.setup.progress(reuse.find(index), len(index)):
            for first, second, evidence in found:
                here, there = (self._locations[index.origin(entry)] for entry in (first, second))
                pixels, matrix = (index.pixels(first), index.pixels(second)), evidence.matrix
                agreeing = evidence.agreeing.view(np.uint8)
                region = cv2.morphologyEx(agreeing, cv2.MORPH_CLOSE, np.ones((15, 15))) > 0
                link = Link(here, there, *pixels, matrix, region, True, None, _change(matrix))
                yield Reuse(here, [link])


def _change(matrix: np.ndarray) -> dict[str, Any]:
    determinant = float(np.linalg.det(matrix))
    angle = math.degrees(math.atan2(matrix[0, 1], matrix[1, 1]))
    return {
        "mirrored": determinant < 0,
        "angle": round(angle, 1),
        "scale": round(abs(determinant) ** 0.5, 3),
    }
