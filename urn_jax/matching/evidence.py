"""How well two aligned pictures agree.

Planes that correlate by ρ share −½ log(1 − ρ²) nats a sample. That is taken at each pixel, from
the correlation of the detail around it, and summed where it is above chance.
"""

from typing import NamedTuple

import cv2
import numpy as np

from urn_jax.core.images import Mask, Pixels
from urn_jax.matching.affine import covered, warped
from urn_jax.matching.detail import FINE, Detail, grey_of
from urn_jax.matching.poses import Pose

# For the fine and the coarse band: the σ of the window that ρ is taken in, and the band's weight.
_WINDOWS, _WEIGHTS = (3.0, 5.0), (0.65, 0.35)
# Nats a pixel that unrelated pictures reach once they are aligned: in all, and in grain alone.
_CHANCE, _CHANCE_IN_GRAIN = 0.55, 0.25
# The σ over which the surplus is pooled, so that no lone pixel agrees.
_POOLING = 4.0
# Neighbouring pixels of the fine band are not independent.
_PIXELS_TO_A_SAMPLE = 10
# Rounding to 8 bits leaves no correlation truly higher, in detail and in broad shapes.
_PERFECT, _PERFECT_SHAPE = 0.998, 0.9995
# Any straight edge fits any other, so it counts for this little.
_PLAIN_EDGE = 0.15
# Labels and scale bars recur in many pictures, and are far sharper than anything in them: the grey
# levels that they cross in 4 pixels, the side of the square that they taint, and their weight.
_PRINT_STEP, _PRINT_REACH, _PRINT_WEIGHT = 190, 13, 0.05
# Grain is isotropic, and its coarse variance is under 2 + ½ of the fine one, and under 12.
_GRAIN_ISOTROPY, _GRAIN_FLOOR, _GRAIN_RATIO, _GRAIN_CEILING = 0.5, 2.0, 0.5, 12
# Detail of more grey levels than this counts no more, so that a few hard edges do not decide.
_FULL_DETAIL = 3
# The σ that takes noise and differences of focus out of broad shapes.
_SHAPE_BLUR = 1.2
# A gap narrower than this square is shown as part of the region around it.
_GAP = np.ones((15, 15), np.uint8)


class Evidence(NamedTuple):
    """What a region of one picture shares with another under a map. A measure that was not
    taken is 0.

    Attributes:
        matrix: From pixels of the first picture to those of the second.
        agreeing: The first picture's pixels that contribute.
        shared: Nats beyond chance, in all the structure that they agree on.
        grain: The same in fine texture away from any edge, which look-alikes do not share.
        fit: `shared`, for each pixel that contributes to it.
        share: Of the detail where the two overlap, the part that they agree on.
        bulk: The same by the detail's energy, in which the noise of an empty ground counts little.
        overlap: The part of either picture that lies on the other, whichever is greater.
        likeness: Of the broad shapes, from 0 to about 10. It proves nothing, but it survives
            blur and noise, so it orders blots.
        closeness: Of the colours, from 0 to 1. It orders candidates with little other evidence.
        shape: How exactly a run of lanes has the other's shape, as `shapes` measures it.
        flanks: The pixels on the flanks of that run's bands.
        exact: Nats in favour of a patch being a copy, as `patches` measures them.
        resemblance: Of the coarse detail in any colours, as `colours` measures it.
        snugness: Of a window of a blot, as `windows` measures it. It orders candidates.
        spots: The separate places at which keypoints agree.
    """

    matrix: np.ndarray
    agreeing: Mask
    shared: float = 0
    grain: float = 0
    fit: float = 0
    share: float = 0
    bulk: float = 0
    overlap: float = 0
    likeness: float = 0
    closeness: float = 0
    shape: float = 0
    flanks: int = 0
    exact: float = 0
    resemblance: float = 0
    snugness: float = 0
    spots: int = 0

    @property
    def region(self) -> Mask:
        """`agreeing` with its gaps filled, where the two have no detail to agree on."""
        return np.asarray(cv2.morphologyEx(self.agreeing.view(np.uint8), cv2.MORPH_CLOSE, _GAP) > 0)

    @classmethod
    def of_identity(cls, matrix: np.ndarray, pixels: Pixels) -> "Evidence":
        """Identical pixels agree everywhere, as well as any can."""
        agreeing, fit = np.ones(pixels.shape[:2], bool), float(nats(np.array(1))) - _CHANCE
        shared = fit * agreeing.size / _PIXELS_TO_A_SAMPLE
        likeness = float(nats(np.array(1), _PERFECT_SHAPE)) ** 2
        return cls(matrix, agreeing, shared, shared, fit, 1, 1, 1, likeness, closeness=1)


class Worth(NamedTuple):
    """What agreement at each pixel is worth, from 0 to 1: as structure, and as grain."""

    structure: np.ndarray
    grain: np.ndarray

    @classmethod
    def of(cls, detail: Detail) -> "Worth":
        """By the isotropy 4 det T / (tr T)² of the structure tensor T: 0 on a straight edge."""
        dy, dx = (cv2.Sobel(detail.bands[FINE], cv2.CV_32F, *order) for order in ((0, 1), (1, 0)))
        xx, yy, xy = (detail.mean(p, _WINDOWS[FINE]) for p in (dx * dx, dy * dy, dx * dy))
        isotropy = 4 * (xx * yy - xy * xy) / ((xx + yy) ** 2 + 1e-6)
        fine, coarse = (detail.mean(band * band, _WINDOWS[FINE]) for band in detail.bands)
        calm = (coarse < _GRAIN_FLOOR + _GRAIN_RATIO * fine) & (coarse < _GRAIN_CEILING)
        steps = cv2.morphologyEx(detail.colour, cv2.MORPH_GRADIENT, np.ones((4, 4), np.uint8))
        sharp = (steps.max(-1) > _PRINT_STEP).view(np.uint8)
        printed = cv2.dilate(sharp, np.ones((_PRINT_REACH, _PRINT_REACH), np.uint8))
        weight = detail.weight * np.where(printed, np.float32(_PRINT_WEIGHT), np.float32(1))
        structure = _PLAIN_EDGE + (1 - _PLAIN_EDGE) * isotropy.clip(0, 1)
        return cls(structure * weight, (calm & (isotropy > _GRAIN_ISOTROPY)) * weight)


def nats(correlation: np.ndarray, most: float = _PERFECT) -> np.ndarray:
    """−½ log(1 − ρ²), and 0 where ρ is negative."""
    return np.asarray(-0.5 * np.log1p(-(correlation.clip(0, most) ** 2)))


def _likeness(detail: Detail, aligned: np.ndarray, inside: Mask, sign: int) -> float:
    """The mean of nats² of the tones, in windows as high as the region and a few lanes wide."""
    height, width = detail.region.shape
    window, weight = (min(2 * height, width // 2 + 1), height), detail.weight * inside
    reach = cv2.blur(weight, window) + 1e-4

    def mean(plane: np.ndarray) -> np.ndarray:
        return np.asarray(cv2.blur(plane * weight, window) / reach)

    ours, theirs = (detail.mean(g - g.mean(), _SHAPE_BLUR) for g in (detail.grey, aligned))
    m, n = mean(ours), mean(theirs)
    a, b = (mean(ours**2) - m * m).clip(0), (mean(theirs**2) - n * n).clip(0)
    correlation = sign * (mean(ours * theirs) - m * n) / np.sqrt((a + 1) * (b + 1))
    return float((nats(correlation, _PERFECT_SHAPE) ** 2 * weight).sum() / detail.weight.sum())


def _closeness(detail: Detail, source: Pixels, matrix: np.ndarray) -> float:
    """exp(−e / (8 + 0.4 σ)), for a mean error e in colour over a region of contrast σ."""
    error = cv2.blur(warped(source, matrix, detail.box) - detail.colour.astype("f"), (3, 3))
    allowed = 8 + 0.4 * detail.grey[detail.region].std()
    return float(np.exp(-np.abs(error[detail.region]).mean() / allowed))


def weigh(detail: Detail, worth: Worth, source: Pixels, pose: Pose) -> Evidence:
    """The evidence that a region is in the source, under a refined pose."""
    aligned = warped(grey_of(source), pose.matrix, detail.box)
    inside, information = covered(source, pose.matrix, detail.box), []
    for ours, theirs, sigma in zip(detail.bands, detail.split(aligned), _WINDOWS, strict=True):
        product, a, b = (detail.mean(p, sigma) for p in (ours * theirs, ours**2, theirs**2))
        information.append(nats(pose.sign * product / np.sqrt((a + 0.01) * (b + 0.01))) * inside)
    total = _WEIGHTS[0] * information[0] + _WEIGHTS[1] * information[1]
    surplus = detail.mean(total - _CHANCE, _POOLING)
    agreeing = (surplus > 0) & detail.region & inside
    # A pixel of an enlarged source is not a sample of its own.
    magnified = abs(float(np.linalg.det(pose.matrix)))
    samples = min(magnified, 1) / _PIXELS_TO_A_SAMPLE
    shared = float((surplus * worth.structure)[agreeing].sum())
    grain = float(((information[FINE] - _CHANCE_IN_GRAIN) * worth.grain)[agreeing].sum())
    size = np.minimum(np.abs(detail.bands[FINE]), _FULL_DETAIL)
    amount, energy = size * worth.structure, size * size * worth.structure
    whole = np.zeros(detail.shape, bool)
    detail.box.of(whole)[:] = agreeing
    return Evidence(
        pose.matrix,
        whole,
        shared * samples,
        grain * samples,
        fit=shared / (float(worth.structure[agreeing].sum()) + 1),
        share=float(amount[agreeing].sum() / (amount[inside].sum() + 1)),
        bulk=float(energy[agreeing].sum() / (energy[inside].sum() + 1)),
        overlap=float(inside.sum() * max(1 / inside.size, magnified / source[..., 0].size)),
        likeness=_likeness(detail, aligned, inside, pose.sign),
        closeness=_closeness(detail, source, pose.matrix),
    )
