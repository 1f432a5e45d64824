"""The views of an image that the network scores, and how their maps become one.

They make the answer the same whatever margin a panel was cropped with, whichever way up it lies,
and at whatever resolution it was published.
"""

import dataclasses
import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from jaxtyping import Float
from PIL import Image

from urn_jax.config.schema import ViewSettings
from urn_jax.core.boxes import Box
from urn_jax.core.images import Pixels
from urn_jax.core.planes import shrunk, smooth

HostPlane = Float[np.ndarray, "height width"]

# A line of margin is this near to pure white or pure black. A blot's palest grain is further.
_BLANK = 2
# A junction is 7 pixels wide, and the network needs some blot on both sides of it.
_LEAST_SIDE = 16
# Training sees no picture over a million pixels, so a finer view than this costs and tells little.
_MOST_PIXELS = 2_000_000
# The size and the blur at which bands, rather than grain, decide which way lanes run.
_THUMBNAIL, _BAND_BLUR = 256, 1.5
# Panels are also mostly wider than high. With this weight, 94% of published ones count as upright.
_ASPECT_WEIGHT = 0.5
# A reduced view marks a wider band. It adds nothing within so many of its pixels of a finer mark.
_REACH = 8
# Nor does it add a logit below this: too low for a flag, yet a wide blot on the map.
_CLEAR = 1.0


def content(image: Pixels) -> Box:
    """The image without its blank margin: white lines first, and then black ones, as of a frame."""
    box = Box.around(image)
    for low, high in ((255 - _BLANK, 255), (0, _BLANK)):
        inner = Box.bounding(cv2.inRange(box.of(image), (low,) * 3, (high,) * 3) == 0)
        box = inner.within(box) if inner.area else box
    return box


def lies_sideways(image: Pixels) -> bool:
    """Whether bands run down the image rather than across it.

    The test is ln(E_down / E_across) + ½ ln(width / height) < 0, where E sums the squared
    differences of neighbours. A quarter turn changes its sign, so only one of the two is upright.
    """
    thumbnail = shrunk(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), _THUMBNAIL)
    soft = smooth(thumbnail.astype(np.float32), _BAND_BLUR)
    down, across = (np.square(np.diff(soft, axis=axis)).sum() + 1e-3 for axis in (0, 1))
    height, width = image.shape[:2]
    return math.log(down / across) + _ASPECT_WEIGHT * math.log(width / height) < 0


def _pyramid(image: Pixels, reductions: Sequence[float]) -> list[Pixels]:
    """From fine to coarse: the reductions that leave a useful size, or else the nearest to one."""
    whole = Image.fromarray(image)
    sizes = [(round(whole.width / by), round(whole.height / by)) for by in sorted(reductions)]
    sizes = [size for size in sizes if min(size) >= _LEAST_SIDE] or [whole.size]
    sizes = [size for size in sizes if math.prod(size) <= _MOST_PIXELS] or sizes[-1:]
    # Lanczos's kernel nearly undoes an enlargement. A mean over areas would blur the seam.
    return [np.asarray(whole.resize(size, Image.Resampling.LANCZOS)) for size in sizes]


class MergedMaps(NamedTuple):
    """What the network made of an image: see `Prediction`, which adds the calibration."""

    probability: HostPlane
    uncertainty: HostPlane
    coarse: HostPlane
    measure: HostPlane
    logit: float
    coarse_logit: float


@dataclasses.dataclass(frozen=True)
class Views:
    """The `pictures` to score, from fine to coarse. Each shows `box` of an image of `shape`."""

    pictures: list[Pixels]
    shape: tuple[int, ...]
    box: Box
    turned: bool

    @classmethod
    def of(cls, image: Pixels, settings: ViewSettings, side: int = 0) -> "Views":
        """With a `side`, there is one view: a square of that size, as in the paper."""
        box = content(image) if settings.trim else Box.around(image)
        turned = settings.upright and lies_sideways(box.of(image))
        shown = np.ascontiguousarray(np.rot90(box.of(image), int(turned)))
        if side:
            pictures = [cv2.resize(shown, (side, side), interpolation=cv2.INTER_NEAREST_EXACT)]
        else:
            pictures = _pyramid(shown, settings.reductions)
        return cls(pictures, image.shape[:2], box, turned)

    def merged(self, results: Sequence[np.ndarray]) -> MergedMaps:
        """One result for the image, from each picture's stacked `predict.Maps`.

        The finest view gives the maps. A coarser one replaces them where it sees a junction
        clearly, and more clearly than any finer view does near by.
        """
        size = (
            (self.box.height, self.box.width) if self.turned else (self.box.width, self.box.height)
        )
        planes = _planes(results[0], size)
        peaks = results[0][:2].max((1, 2))
        for maps in results[1:]:
            theirs = maps[:2].max((1, 2))
            if theirs.max() <= _CLEAR:
                continue
            reach = round(_REACH * size[0] / maps.shape[2])
            near = cv2.dilate(planes[0], np.ones((2 * reach + 1,) * 2, np.uint8))
            coarser = _planes(maps, size)
            planes = np.where(coarser[0] > np.maximum(near, _sigmoid(_CLEAR)), coarser, planes)
            peaks = np.where(theirs > _CLEAR, np.maximum(peaks, theirs), peaks)
        x0, y0, x1, y1 = self.box
        margins = (0, 0), (y0, self.shape[0] - y1), (x0, self.shape[1] - x1)
        probability, uncertainty, coarse, measure = np.pad(
            np.rot90(planes, -int(self.turned), (1, 2)), margins
        )
        return MergedMaps(probability, uncertainty, coarse, measure, *peaks.tolist())


def _sigmoid(logits: np.ndarray | float) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(logits / 2)


def _planes(maps: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """`MergedMaps`'s four planes at `size`, from one picture's `predict.Maps`."""
    logits, coarse, deviation, measure = maps
    planes = _sigmoid(logits), deviation, _sigmoid(coarse), measure
    return np.stack([cv2.resize(plane, size) for plane in planes])
