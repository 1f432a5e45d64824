"""The blot that an example starts from, the window on it, and the other blots to hand."""

import dataclasses
from typing import NamedTuple

import cv2
import numpy as np

from urn_jax.data.degradations import to_uint8
from urn_jax.data.forge import publication
from urn_jax.data.forge.drawn import draw_blot
from urn_jax.data.forge.library import Library, read_source
from urn_jax.data.forge.tools import (
    DARK,
    Point,
    Rng,
    Shape,
    background,
    between,
    chance,
    log_uniform,
    pick,
)

DRAWN = "drawn"
MIN_SIDE = 20
"""The thinnest strips that journals print have about this many pixels."""

# How often a source is altered in each way, so that a few hundred panels go further.
_RESCALED = 0.5
_SIDEWAYS = 0.06  # `Detector` turns a panel upright, and is sometimes wrong.
_CLIPPED = 0.1
_COMPRESSED = 0.22
# A forger mostly has the same blot, or another of the same paper, to hand.
_SAME_BLOT, _SAME_PAPER = 0.35, 0.8


class Original(NamedTuple):
    """A uint8 picture, grey unless it is a micrograph, and where it is from."""

    image: np.ndarray
    paper: str = DRAWN
    panel: str = DRAWN


@dataclasses.dataclass(frozen=True)
class Bench:
    """What a forger works with: the picture that the panel is cut from at `corner`, and others.

    If the source is `transposed`, to join its rows, so are the others.
    """

    library: Library
    source: Original
    corner: Point
    transposed: bool = False

    def donor(self, rng: Rng, window: Shape) -> np.ndarray:
        """A picture to take a piece from, as large as `window` or larger, perhaps mirrored."""
        host = self.source.image
        image = host if chance(rng, _SAME_BLOT) else self._other(rng, window)
        if image is not host and chance(rng, 0.5):  # As high as the host, so that bands match.
            scale = np.clip(len(host) / len(image), 0.4, 2)
            size = np.maximum(np.rint(scale * np.array(image.shape[:2])), 1).astype(int).tolist()
            image = publication.resample(rng, image, (size[0], size[1]))
        return covering(np.ascontiguousarray(image[:, :: pick(rng, (1, -1))]), window)

    def _other(self, rng: Rng, window: Shape) -> np.ndarray:
        host, paper = self.source.image, self.source.paper
        if paper not in self.library.by_paper:
            image = draw_blot(rng, window[::-1] if self.transposed else window).astype(np.uint8)
        else:
            paper = paper if chance(rng, _SAME_PAPER) else self.library.choose_paper(rng)
            image = read_source(pick(rng, self.library.by_paper[paper]), host.ndim == 3)
        image = image.swapaxes(0, 1) if self.transposed else image
        return 255 - image if (background(image) < DARK) != (background(host) < DARK) else image


def drawn_source(rng: Rng, canvas: Shape | None) -> Original:
    height, width = canvas or (log_uniform(rng, 30, 120), log_uniform(rng, 120, 400))
    return Original(draw_blot(rng, (int(1.3 * height), int(1.3 * width))).astype(np.uint8))


def real_source(rng: Rng, library: Library) -> Original:
    paper = library.choose_paper(rng)
    path = pick(rng, library.by_paper[paper])
    return Original(read_source(path, path in library.microscopy), paper, path.stem)


def varied(rng: Rng, image: np.ndarray) -> np.ndarray:
    """Another scan of the same blot. A large one shrinks to the sizes that panels have."""
    height, width = image.shape[:2]
    scale = min(1.0, log_uniform(rng, 200, 1000) / max(height, width))
    if scale < 1 or chance(rng, _RESCALED):
        scales = scale * log_uniform(rng, 0.45, 1.3) * np.array([log_uniform(rng, 0.8, 1.5), 1])
        rows, columns = np.maximum(scales * (height, width), MIN_SIDE).astype(int).tolist()
        image = publication.resample(rng, image, (rows, columns))
    if chance(rng, _SIDEWAYS):
        image = np.ascontiguousarray(image.swapaxes(0, 1))
    if chance(rng, _CLIPPED):
        image = clipped(rng, image)
    return publication.compress(rng, image)[0] if chance(rng, _COMPRESSED) else image


def clipped(rng: Rng, image: np.ndarray) -> np.ndarray:
    """Contrast raised until the background is pure white or black, and bands have hard rims."""
    level = background(image)
    toward_bands = 1 if level < DARK else -1
    signal = toward_bands * (np.arange(256) - level) - rng.uniform(0, 25)
    curve = signal * log_uniform(rng, 1.2, 6)
    return cv2.LUT(image, to_uint8(curve if level < DARK else 255 - curve))


def covering(image: np.ndarray, window: Shape) -> np.ndarray:
    """`image`, enlarged if it cannot hold `window`."""
    size = np.maximum(image.shape[:2], window)
    if (size == image.shape[:2]).all():
        return image
    return cv2.resize(image, size[::-1].tolist(), interpolation=cv2.INTER_CUBIC)


def busy_corner(rng: Rng, image: np.ndarray, window: Shape, *, spare: bool = False) -> Point:
    """The busier of two places for a window. `spare` leaves room on its right, for a removal."""
    rows, columns = np.subtract(image.shape[:2], window) // (1, 1 + spare)
    corners = [(between(rng, 0, rows), between(rng, 0, columns)) for _ in range(2)]
    return max(
        corners,
        key=lambda c: np.ptp(image[c[0] :: 3, c[1] :: 3][: window[0] // 3, : window[1] // 3]),
    )
