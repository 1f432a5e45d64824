"""Dense matching for a small pasted object, which has too few corners or patches to look up.

A template of a few dozen pixels is slid over thumbnails of the sources, at many scales. The best
places are tried again with a larger template, in finer steps of scale and at some angles.
"""

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from urn_jax.core.boxes import Box
from urn_jax.core.images import Mask, Pixels
from urn_jax.matching import affine
from urn_jax.matching.detail import core_of
from urn_jax.matching.poses import Pose

# Source pixels to a thumbnail's, and the thumbnails that are laid side by side.
_REDUCTION, _SHELF = 4, 48
# Source pixels to a query pixel. An object is far more often shrunk than enlarged.
_SCALES = 0.8 * 1.25 ** np.arange(9)
# The region's pixels in the first template and in the second, and the fewest that say anything.
_FIRST, _SECOND, _FEWEST = 45, 300, 8
# The second look: at so many places, within so many pixels, at these scales and degrees.
_PLACES, _PLAY, _FINER_SCALES, _ANGLES = 100, 4, (0.9, 1, 1.11), (-24, -12, 0, 12, 24)
# The share of a change of brightness that is forgiven, and the variance that noise leaves anyway.
_FORGIVEN, _NOISE = 0.7, 10
# A pixel belongs to a template if this share of it is in the region.
_INSIDE = 0.8
# Brightness, and two differences of colour.
_OPPONENT = np.array([[0.33, 0.34, 0.33], [0.7, -0.7, 0], [0.35, 0.35, -0.7]], np.float32)


def _planes(pixels: np.ndarray) -> list[np.ndarray]:
    """Three of colour, and the sum of their squares."""
    planes = cv2.split(cv2.transform(pixels.astype(np.float32) - 128, _OPPONENT))
    return [*planes, planes[0] ** 2 + planes[1] ** 2 + planes[2] ** 2]


class _Template(NamedTuple):
    """`planes` are 0 outside of `mask`. `matrix` maps the query's pixels to its own."""

    planes: list[np.ndarray]
    mask: np.ndarray
    matrix: np.ndarray

    @classmethod
    def of(cls, pixels: Pixels, region: Mask, zoom: float, flip: int, angle: int) -> "_Template":
        linear = np.vstack([cv2.getRotationMatrix2D((0, 0), angle, zoom), (0, 0, 1)]) * (flip, 1, 1)
        box = affine.bounds(affine.transformed(linear, affine.corners(Box.bounding(region))))
        weight, back = region.astype(np.float32), np.linalg.inv(linear)
        share = affine.warped(weight, back, box)
        colours = affine.warped(pixels * weight[..., None], back, box) / share.clip(0.1)[..., None]
        mask = (share >= _INSIDE * share.max()).astype(np.float32)
        planes = [plane * mask for plane in _planes(colours)]
        return cls(planes, mask, affine.shift(-box.x0, -box.y0) @ linear)

    def errors(self, picture: Sequence[np.ndarray]) -> np.ndarray:
        """The mean squared difference, for each place of its top left corner in `_planes`."""

        def slid(plane: np.ndarray, kernel: np.ndarray) -> np.ndarray:
            return cv2.filter2D(plane, -1, kernel, anchor=(0, 0), borderType=cv2.BORDER_REPLICATE)

        count = float(self.mask.sum())
        total = slid(picture[3], self.mask) + self.planes[3].sum()
        total -= 2 * sum(map(slid, picture[:3], self.planes[:3]))
        total -= _FORGIVEN / count * (slid(picture[0], self.mask) - self.planes[0].sum()) ** 2
        return np.asarray(total / count)


class _Place(NamedTuple):
    """`matrix` maps the query to a source."""

    error: float
    source: int
    matrix: np.ndarray


def thumbnail(pixels: Pixels) -> Pixels:
    """What `place` slides over."""
    height, width = (max(side // _REDUCTION, 1) for side in pixels.shape[:2])
    whole = pixels[: height * _REDUCTION, : width * _REDUCTION]
    return cv2.resize(whole, (width, height), interpolation=cv2.INTER_AREA)


def _first_look(
    templates: Sequence[_Template], zoom: float, shelf: Sequence[tuple[int, Pixels]]
) -> Iterator[_Place]:
    """The best place in each thumbnail, for each template and scale."""
    height = max(len(small) for _, small in shelf)
    strip = np.hstack([np.pad(s, ((0, height - len(s)), (0, 0), (0, 0)), "edge") for _, s in shelf])
    starts = np.cumsum([0, *(small.shape[1] for _, small in shelf)])
    whole = Box(0, 0, _REDUCTION * strip.shape[1], _REDUCTION * height)
    for scale in _SCALES:
        box = Box(0, 0, *(max(round(side * zoom / scale), 1) for side in whole[2:]))
        if box.height < len(templates[0].mask) // 2 or box.area > 2 * strip[..., 0].size:
            continue
        planes = _planes(cv2.resize(strip, box[2:], interpolation=cv2.INTER_AREA))
        edges = (starts * box.width // starts[-1]).tolist()
        for template in templates:
            errors, back = template.errors(planes), affine.onto(box, whole)
            for (source, _), start, left, right in zip(
                shelf, starts, edges, edges[1:], strict=False
            ):
                if right > left:
                    error, _, (x, y), _ = cv2.minMaxLoc(errors[:, left:right])
                    matrix = back @ affine.shift(left + x, y) @ template.matrix
                    yield _Place(error, source, affine.shift(-_REDUCTION * start, 0) @ matrix)


def _second_look(templates: Sequence[_Template], place: _Place, source: Pixels) -> _Place:
    """The best of some turned templates, near a place that was found for the middle one."""
    upright, found = templates[len(templates) // 2], []
    side = max(max(template.mask.shape) for template in templates) + 2 * _PLAY
    centre = np.divide(upright.mask.shape[::-1], 2)
    for scale in _FINER_SCALES:
        zoomed = affine.shift(*centre) @ np.diag([scale, scale, 1]) @ affine.shift(*[-side / 2] * 2)
        back = place.matrix @ np.linalg.inv(upright.matrix) @ zoomed
        reach = affine.bounds(affine.transformed(back, affine.corners(Box(0, 0, side, side))))
        reach &= Box.around(source)
        if not reach.area:
            continue
        within = affine.shift(-reach.x0, -reach.y0) @ back
        planes = _planes(affine.warped(reach.of(source), within, Box(0, 0, side, side)))
        for template in templates:
            rows, columns = np.subtract(side + 1, template.mask.shape)
            error, _, corner, _ = cv2.minMaxLoc(template.errors(planes)[:rows, :columns])
            found.append(
                _Place(error, place.source, back @ affine.shift(*corner) @ template.matrix)
            )
    return min(found, key=lambda each: each.error, default=place._replace(error=np.inf))


def place(
    pixels: Pixels, region: Mask, thumbnails: Mapping[int, Pixels], read: Callable[[int], Pixels]
) -> list[tuple[int, Pose]]:
    """The sources in which a region's colours fit best, each with a pose. Best first.

    `read` gives a source at its full size.
    """
    box = Box.bounding(region := core_of(region))
    around = box.grown(box.width // 2, box.height // 2) & Box.around(region)
    pixels, region, area = around.of(pixels), around.of(region), int(region.sum())
    zooms = [min((count / area) ** 0.5, 1) for count in (_FIRST, _SECOND)]
    first = [_Template.of(pixels, region, zooms[0], flip, 0) for flip in (1, -1)]
    if first[0].mask.sum() < _FEWEST:
        return []
    second = {
        flip: [_Template.of(pixels, region, zooms[1], flip, angle) for angle in _ANGLES]
        for flip in (1, -1)
    }
    by_height = sorted(thumbnails.items(), key=lambda item: len(item[1]))
    shelves = (by_height[start : start + _SHELF] for start in range(0, len(by_height), _SHELF))
    places = itertools.chain.from_iterable(_first_look(first, zooms[0], s) for s in shelves)
    looked = [
        _second_look(second[1 if each.matrix[0, 0] > 0 else -1], each, read(each.source))
        for each in sorted(places, key=lambda each: each.error)[:_PLACES]
    ]
    to_crop, variance = affine.shift(-around.x0, -around.y0), pixels[region].var(0).mean()
    return [
        (
            source,
            Pose(matrix @ to_crop, affine.corners(box), (variance + _NOISE) / (error + _NOISE)),
        )
        for error, source, matrix in sorted(looked, key=lambda each: each.error)
    ]
