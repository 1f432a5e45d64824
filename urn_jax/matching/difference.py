"""The spliced region, as the difference between a query and its host."""

from collections.abc import Sequence
from typing import Protocol

import cv2
import numpy as np

from urn_jax.core.boxes import Box
from urn_jax.core.images import Mask, Pixels
from urn_jax.core.planes import smooth
from urn_jax.matching.affine import corners, covered, warped
from urn_jax.matching.alignment import refined
from urn_jax.matching.detail import Detail, grey_of
from urn_jax.matching.evidence import Evidence
from urn_jax.matching.poses import Pose

# A tone curve is fitted on so many pixels, and this error in grey levels halves one's weight.
_TONE_SAMPLES, _TONE_OUTLIER = 20_000, 4
# A curve is a cubic, and a broken line on top of it that can follow the clipping of levels. All but
# the straight part is held back where there are few pixels to fit it on.
_KNOTS, _LEVELS = 33, np.linspace(-1, 1, 256)
_HATS = (1 - np.abs(_LEVELS[:, None] - np.linspace(-1, 1, _KNOTS)) * (_KNOTS - 1) / 2).clip(0)
_TERMS = np.hstack([np.vander(_LEVELS, 4), _HATS])
_STIFFNESS = np.diag([1, 1, 0.01, 0.01, *[1] * _KNOTS])
# The σ that evens out JPEG's ringing, and those that measure how busy a place is.
_RINGING, _BUSY_DETAIL, _BUSY_WINDOW = 0.8, 1.5, 2.5
# The noise is this quantile of the error where the two agree, and no less than rounding's.
_NOISE_QUANTILE, _LEAST_NOISE = 0.6, 0.25
# Hysteresis, in units of that noise. What the host does not reach counts as clearly changed.
_WEAK, _STRONG, _UNREACHED = 3.5, 7, 10
# A changed part has at least so many pixels, so many strong ones, and this share of the strongest.
_SMALLEST, _FEWEST_STRONG, _OF_THE_STRONGEST = 120, 48, 0.02
# A hole smaller than this share of the region is where host and donor happen to be alike.
_HOLE = 0.05
# A donor redraws the outline within these squares of the region and of its own match, where one of
# the two errors is under this share of the other.
_NEAR_REGION, _NEAR_DONOR, _CLEARLY_BETTER = np.ones((15, 15)), np.ones((41, 41)), 0.6


class Alignment(Protocol):
    """A map from a picture to its source, and the picture's pixels that agree under it."""

    @property
    def matrix(self) -> np.ndarray: ...

    @property
    def agreeing(self) -> Mask: ...


def _monotone(curve: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """Beyond the levels that it was fitted on, a cubic may turn back. No tone curve does."""
    low, middle, high = (
        np.quantile(levels, (0.05, 0.5, 0.95)).astype(int) if len(levels) else (0, 0, 0)
    )
    sign = -1 if curve[high] < curve[low] else 1
    below, above = sign * curve[middle::-1], sign * curve[middle:]
    return sign * np.r_[np.minimum.accumulate(below)[:0:-1], np.maximum.accumulate(above)]


def _curves(query: Pixels, aligned: Pixels, agreeing: Mask) -> np.ndarray:
    """A tone curve for each channel, as a table, that is fitted where the two agree."""
    rows, columns = (at[:: 1 + len(at) // _TONE_SAMPLES] for at in np.nonzero(agreeing))
    curves = np.empty((256, 1, 3), np.float32)
    for channel in range(3):
        x, y = aligned[rows, columns, channel], query[rows, columns, channel].astype(float)
        weights = np.ones(len(x))
        for _ in range(3):
            mass, excess = (np.bincount(x, each, 256) for each in (weights, weights * (y - x)))
            bend = np.linalg.solve(_TERMS.T * mass @ _TERMS + _STIFFNESS, excess @ _TERMS)
            curve = (np.arange(256) + _TERMS @ bend).clip(0, 255)
            weights = 1 / (1 + ((y - curve[x]) / _TONE_OUTLIER) ** 2)
        curves[:, 0, channel] = _monotone(curve, x)
    return curves


def toned(query: Pixels, source: Pixels, alignment: Alignment) -> tuple[np.ndarray, Mask]:
    """The source laid on the query, and given its tones. Also where the source reaches."""
    aligned = warped(source, alignment.matrix, Box.around(query))
    curves = _curves(query, aligned, alignment.agreeing)
    return cv2.LUT(aligned, curves), covered(source, alignment.matrix, Box.around(query))


def _realigned(query: Pixels, source: Pixels, evidence: Evidence) -> Evidence:
    """Clipped levels move a band's edge, and with it the pose. So that is refined again, on a
    source that has the query's tones."""
    if not evidence.agreeing.any():
        return evidence
    box = Box.around(query)
    curves = _curves(query, warped(source, evidence.matrix, box), evidence.agreeing)
    grey, pose = grey_of(cv2.LUT(source, curves)), Pose(evidence.matrix, corners(box), 1)
    return evidence._replace(matrix=refined(Detail(query, evidence.agreeing), grey, pose).matrix)


def _residual(query: Pixels, source: Pixels, alignment: Alignment) -> np.ndarray:
    """The difference at each pixel, in units of what compression and resampling explain."""
    aligned, reached = toned(query, source, alignment)
    error = smooth(query - aligned, _RINGING)
    size = smooth(np.sqrt(np.einsum("hwc,hwc->hw", error, error) / 3), _RINGING)
    grey = aligned @ np.full(3, 1 / 3, np.float32)
    busy = np.sqrt(smooth(np.abs(grey - smooth(grey, _BUSY_DETAIL)), _BUSY_WINDOW)) + 1
    noise = max(
        float(np.quantile((size / busy)[alignment.agreeing], _NOISE_QUANTILE)), _LEAST_NOISE
    )
    return np.where(reached, size / (noise * busy), _UNREACHED)


def _error(query: Pixels, source: Pixels, alignment: Alignment) -> np.ndarray:
    """The difference at each pixel, in grey levels summed over the channels."""
    aligned, reached = toned(query, source, alignment)
    error = smooth(np.abs(query - aligned) @ np.ones(3, np.float32), _RINGING)
    return np.where(reached, error, 3 * 255)


def _cleaned(weak: np.ndarray, strong: np.ndarray) -> Mask:
    """The parts of `weak` that hold enough of `strong`, with their gaps and small holes filled."""
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (5, 5))
    weak = cv2.morphologyEx(weak.view(np.uint8), cv2.MORPH_CLOSE, disc)
    count, labels = cv2.connectedComponents(cv2.morphologyEx(weak, cv2.MORPH_OPEN, disc))
    strength = np.bincount(labels[strong], minlength=count)
    kept = (strength >= _FEWEST_STRONG) & (np.bincount(labels.ravel()) >= _SMALLEST)
    kept &= (strength > _OF_THE_STRONGEST * strength[1:].max(initial=0)) & (np.arange(count) > 0)
    _, holes, stats, _ = cv2.connectedComponentsWithStats((~kept[labels]).view(np.uint8))
    small = stats[:, cv2.CC_STAT_AREA] < _HOLE * kept[labels].sum()
    return np.asarray(kept[labels] | small[holes])


class Difference:
    """`region` is where a query is not its host."""

    def __init__(self, query: Pixels, host: Pixels, evidence: Evidence) -> None:
        alignment = _realigned(query, host, evidence)
        self._query, self._host = query, (host, alignment)
        unlike = _residual(query, host, alignment)
        self._weak, self._strong = unlike > _WEAK, unlike > _STRONG
        self.region = _cleaned(self._weak, self._strong)

    def sharpened(self, donors: Sequence[tuple[Pixels, Alignment]]) -> Mask:
        """The region, with its outline drawn where a donor starts to fit better than the host."""
        if not donors:
            return self.region
        weak, ours = self._weak, _error(self._query, *self._host)
        found = cv2.dilate(self.region.view(np.uint8), _NEAR_REGION) > 0
        for donor, alignment in donors:
            near = found & (cv2.dilate(alignment.agreeing.view(np.uint8), _NEAR_DONOR) > 0)
            theirs = _error(self._query, donor, alignment)
            clear = np.minimum(ours, theirs) < _CLEARLY_BETTER * np.maximum(ours, theirs)
            weak = np.where(near & clear, theirs < ours, weak)
        return _cleaned(weak, self._strong & weak)
