"""The spliced region, as the difference between a query and its host."""

from collections.abc import Sequence

import cv2
import numpy as np

from urn_jax.core.boxes import Box
from urn_jax.core.images import Mask, Pixels
from urn_jax.core.planes import smooth
from urn_jax.matching.verification import Evidence, warped

_SMALLEST = 120


def toned(query: Pixels, source: Pixels, evidence: Evidence) -> tuple[np.ndarray, Mask]:
    """The source laid on the query, under the tone curves that fit where the two agree."""
    aligned, covered = warped(source, evidence.matrix, Box.around(query))
    rows, columns = (at[:: 1 + len(at) // 4000] for at in np.nonzero(evidence.agreeing))
    levels = np.vander(np.linspace(-1, 1, 256), 4)
    curves = np.empty((256, 1, 3), np.float32)
    for channel in range(3):
        x, y = aligned[rows, columns, channel], query[rows, columns, channel].astype(float)
        weights = np.ones(len(x))
        for _ in range(3):
            terms = levels[x].T * weights
            bend = np.linalg.solve(terms @ levels[x] + np.diag([1, 1, 0.01, 0.01]), terms @ (y - x))
            curve = np.arange(256) + levels @ bend
            weights = 1 / (1 + ((y - curve[x]) / 4) ** 2)
        curves[:, 0, channel] = curve
    return cv2.LUT(aligned, curves), covered


def _residual(query: Pixels, source: Pixels, evidence: Evidence) -> np.ndarray:
    """The difference at each pixel, in units of what compression and resampling explain."""
    aligned, covered = toned(query, source, evidence)
    error = smooth(query - aligned, 0.8)
    size = smooth(np.sqrt(np.einsum("hwc,hwc->hw", error, error) / 3), 0.8)
    grey = aligned @ np.full(3, 1 / 3, np.float32)
    busy = np.sqrt(smooth(np.abs(grey - smooth(grey, 1.5)), 2.5)) + 1
    noise = max(float(np.quantile((size / busy)[evidence.agreeing], 0.6)), 0.25)
    return np.where(covered, size / (noise * busy), np.nan)


def _cleaned(weak: np.ndarray, strong: np.ndarray) -> Mask:
    """The parts of `weak` that hold enough of `strong`, with their gaps and small holes filled."""
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (5, 5))
    weak = cv2.morphologyEx(weak.view(np.uint8), cv2.MORPH_CLOSE, disc)
    count, labels = cv2.connectedComponents(cv2.morphologyEx(weak, cv2.MORPH_OPEN, disc))
    strength = np.bincount(labels[strong], minlength=count)
    kept = (strength >= 0.4 * _SMALLEST) & (np.bincount(labels.ravel()) >= _SMALLEST)
    kept &= (strength > 0.02 * strength[1:].max(initial=0)) & (np.arange(count) > 0)
    _, holes, stats, _ = cv2.connectedComponentsWithStats((~kept[labels]).view(np.uint8))
    return np.asarray(
        kept[labels] | (stats[:, cv2.CC_STAT_AREA] < 0.05 * kept[labels].sum())[holes]
    )


def spliced_region(
    query: Pixels, host: tuple[Pixels, Evidence], donors: Sequence[tuple[Pixels, Evidence]] = ()
) -> Mask:
    """Where the query is not its host. Known donors sharpen the outline."""
    unlike = _residual(query, *host)
    # What the host does not reach is unexplained too, unless it is a sliver at the edge.
    unlike = np.nan_to_num(unlike, nan=10)
    weak, strong = unlike > 3.5, unlike > 7
    if donors:
        ours, found = (
            _error(query, *host),
            cv2.dilate(_cleaned(weak, strong).view("u1"), np.ones((15, 15))) > 0,
        )
        for donor in donors:
            near = found & (cv2.dilate(donor[1].agreeing.view("u1"), np.ones((41, 41))) > 0)
            theirs = _error(query, *donor)
            weak = np.where(
                near & (np.minimum(ours, theirs) < 0.6 * np.maximum(ours, theirs)),
                theirs < ours,
                weak,
            )
    return _cleaned(weak, strong & weak)


def _error(query: Pixels, source: Pixels, evidence: Evidence) -> np.ndarray:
    aligned, covered = toned(query, source, evidence)
    return np.where(covered, smooth(np.abs(query - aligned) @ np.ones(3, np.float32), 0.8), 765)
