"""Plants duplicates in figures whose panels are known."""

import collections
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from urn_jax.core.boxes import Box
from urn_jax.core.images import Pixels
from urn_jax.core.planes import smooth
from urn_jax.data.forge.tools import Rng, log_uniform, pick
from urn_jax.matching.detail import grey_of
from urn_jax.matching.lanes import runs_of

# In pixels: the least side of a picture that is used, and the least height and lane of a blot.
_PICTURE, _STRIP, _LANE = 100, 16, 14
# Nobody copies a blank, so what is copied has this standard deviation in grey levels.
_CONTRAST = 8
# A panel takes the place of one whose sides differ from its own by no more than these factors.
_MOST_SCALE, _MOST_STRETCH = 1.6, 1.3


class Place(NamedTuple):
    """A labelled panel. `figure` is the array that it is part of, and is drawn on."""

    name: str
    figure: Pixels
    box: Box
    kind: str

    @property
    def pixels(self) -> Pixels:
        return self.box.of(self.figure)

    def fill(self, pixels: Pixels) -> None:
        shrinks = pixels[..., 0].size > self.box.area
        kernel = cv2.INTER_AREA if shrinks else cv2.INTER_CUBIC
        size = self.box.width, self.box.height
        self.pixels[:] = cv2.resize(np.ascontiguousarray(pixels), size, interpolation=kernel)


class Plant(NamedTuple):
    """The two places that now show the same pixels: whole panels, or two parts of one."""

    row: str
    source: Place
    target: Place


def toned(rng: Rng, pixels: Pixels) -> Pixels:
    curve = np.linspace(0, 1, 256) ** log_uniform(rng, 0.75, 1.33)
    curve = (curve - 0.5) * log_uniform(rng, 0.85, 1.2) + rng.uniform(0.45, 0.55)
    return cv2.LUT(np.ascontiguousarray(pixels), (255 * curve).clip(0, 255).astype(np.uint8))


def _cropped(pixels: Pixels, box: Box) -> Pixels:
    """Its middle, in the proportions of a box."""
    zoom = min(pixels.shape[1] / box.width, len(pixels) / box.height)
    x, y = (
        round((pixels.shape[1] - zoom * box.width) / 2),
        round((len(pixels) - zoom * box.height) / 2),
    )
    return Box.around(pixels).grown(-x, -y).of(pixels)


def _altered(rng: Rng, pixels: Pixels) -> Pixels:
    """Turned by any angle, enlarged to hide the corners, and recoloured or inverted."""
    side = min(pixels.shape[:2])
    square = np.ascontiguousarray(_cropped(pixels, Box(0, 0, side, side)))
    turn = cv2.getRotationMatrix2D((side / 2, side / 2), rng.uniform(10, 350), 1.42)
    turned = cv2.warpAffine(square, turn, (side, side), flags=cv2.INTER_CUBIC)
    return toned(rng, pick(rng, (turned[..., [1, 2, 0]], 255 - turned)))


def _copier(change: Callable[[Rng, Pixels], Pixels]) -> Callable[[Rng, Place, Place], bool]:
    def plant(rng: Rng, source: Place, target: Place) -> bool:
        copy = _cropped(change(rng, source.pixels), target.box)
        if enough := copy.std((0, 1)).max() > _CONTRAST:
            target.fill(copy)
        return bool(enough)

    return plant


def _overlapper(down: bool) -> Callable[[Rng, Place, Place], bool]:
    """Two fields of two thirds of a picture's sides, half a field apart across, or both ways."""

    def plant(rng: Rng, source: Place, target: Place) -> bool:
        field = source.pixels.copy()
        y, x = (side // 3 for side in field.shape[:2])
        if enough := field[y * down : 2 * y, x : 2 * x].std((0, 1)).max() > _CONTRAST:
            source.fill(field[: 2 * y, : 2 * x])
            target.fill(field[y * down : (2 + down) * y, x : 3 * x])
        return bool(enough)

    return plant


def _control(flip: int) -> Callable[[Rng, Place, Place], bool]:
    def plant(rng: Rng, source: Place, target: Place) -> bool:
        """A loading control has a band in every lane, and at least three."""
        if enough := len(_lanes(source)) >= 3:
            target.fill(toned(rng, source.pixels[:, ::flip]))
        return enough

    return plant


def _lanes(place: Place) -> np.ndarray:
    runs = runs_of(grey_of(place.pixels))
    return runs.frames[runs.lanes == 1][:, 0, 2]


def _cloned(place: Place, part: Box, corner: np.ndarray) -> tuple[Place, Place] | None:
    """Pastes a part elsewhere in its panel, feathered, unless it is blank or does not fit."""
    whole, there = (
        Box.around(place.pixels),
        Box(0, 0, part.width, part.height).within(Box(*corner.tolist(), 0, 0)),
    )
    if part & whole != part or there & whole != there or (part & there).area:
        return None
    if grey_of(part.of(place.pixels)).std() < _CONTRAST:
        return None
    opacity = np.zeros((part.height, part.width), np.float32)
    Box.around(opacity).grown(-2, -2 * (part.height < whole.height)).of(opacity)[:] = 1
    opacity, target = smooth(opacity, 1)[..., None], there.of(place.pixels)
    target[:] = np.rint(opacity * part.of(place.pixels) + (1 - opacity) * target)
    return place._replace(box=part.within(place.box)), place._replace(box=there.within(place.box))


def _lane_cloned(rng: Rng, place: Place) -> tuple[Place, Place] | None:
    centres = _lanes(place)
    if len(centres) < 3 or (pitch := int(np.median(np.diff(centres)))) < _LANE:
        return None
    left, there = (round(x - pitch / 2) for x in rng.choice(centres, 2, replace=False))
    return _cloned(place, Box(left, 0, left + pitch, place.box.height), np.array([there, 0]))


def _region_cloned(rng: Rng, place: Place) -> tuple[Place, Place] | None:
    side = round(rng.uniform(0.2, 0.3) * min(place.box.width, place.box.height))
    here, there = rng.integers(0, (place.box.width - side, place.box.height - side), (2, 2))
    return _cloned(place, Box(*here.tolist(), *(here + side).tolist()), there)


_PICTURES = ("micrograph", "photograph", "flow")
COPIES = {
    "Copied": (_PICTURES, _copier(lambda rng, pixels: pixels)),
    "Turned 90°": (_PICTURES, _copier(lambda rng, pixels: np.rot90(pixels))),
    "Turned by any angle, and recoloured or inverted": (("micrograph",), _copier(_altered)),
    "Overlapping by a half": (("micrograph",), _overlapper(down=False)),
    "Overlapping by a quarter": (("micrograph",), _overlapper(down=True)),
    "A control rescaled into another figure": (("blot",), _control(1)),
    "The same, mirrored": (("blot",), _control(-1)),
}
CLONES = {
    "A lane cloned within a blot": (("blot",), _lane_cloned),
    "A region cloned within a micrograph": (("micrograph",), _region_cloned),
}


def _is_usable(place: Place) -> bool:
    width, height = place.box.width, place.box.height
    if place.kind == "blot":
        return height >= _STRIP and width >= 2 * height
    return min(width, height) >= _PICTURE


def _can_replace(source: Place, target: Place) -> bool:
    x, y = np.log(np.divide(target.pixels.shape, source.pixels.shape)[:2])
    fits = max(abs(x), abs(y)) < np.log(_MOST_SCALE) and abs(x - y) < np.log(_MOST_STRETCH)
    elsewhere = source.kind != "blot" or source.name != target.name
    return bool(fits and elsewhere and source is not target and source.kind == target.kind)


def plants(rng: Rng, places: Sequence[Place], wanted: collections.Counter[str]) -> Iterator[Plant]:
    """At most one of each row that is still `wanted`, most wanted first. No panel is in two."""
    free = [places[i] for i in rng.permutation(len(places)) if _is_usable(places[i])]
    for row, _ in (+wanted).most_common():
        kinds = (COPIES | CLONES)[row][0]
        for source in (place for place in free if place.kind in kinds):
            if row in CLONES:
                target, ends = source, CLONES[row][1](rng, source)
            else:
                target = next((place for place in free if _can_replace(source, place)), None)
                ends = (source, target) if target and COPIES[row][1](rng, source, target) else None
            if ends:
                free = [place for place in free if place is not source and place is not target]
                yield Plant(row, *ends)
                break
