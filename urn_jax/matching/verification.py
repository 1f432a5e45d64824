"""Aligns a candidate with the query to a fraction of a pixel, and weighs how well they agree."""

import functools
from typing import NamedTuple

import cv2
import numpy as np

from urn_jax.core.boxes import Box
from urn_jax.core.images import Mask, Pixels
from urn_jax.matching.poses import Candidate, transformed

_SAMPLES = 900
_CHANCE = 0.55


class Evidence(NamedTuple):
    """Both amounts are in nats of information that the two pictures share beyond chance.

    Attributes:
        matrix: From query pixels to source pixels.
        shared: In all the structure that they agree on.
        grain: In fine texture away from any edge, which look-alikes do not share.
        fit: `shared`, for each pixel that contributes to it.
        share: Of the detail where the two overlap, the part that they agree on.
        agreeing: The query's pixels that contribute.
        likeness: Of the broad shapes, from 0 to about 10. It proves nothing, but it survives
            blur and noise, so it orders blots.
        closeness: Of the colours, from 0 to 1. It orders candidates with little other evidence.
    """

    matrix: np.ndarray
    shared: float
    grain: float
    fit: float
    share: float
    agreeing: Mask
    likeness: float
    closeness: float


def _blur(plane: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(plane, (2 * round(2.5 * sigma) + 1,) * 2, sigma)


def warped(source: np.ndarray, matrix: np.ndarray, box: Box) -> tuple[np.ndarray, Mask]:
    """The source as it lies on a box of the query, and where it has pixels there."""
    to_source = matrix @ np.array([[1, 0, box.x0], [0, 1, box.y0], [0, 0, 1]])
    size, flags = (box.width, box.height), cv2.WARP_INVERSE_MAP
    ones = np.ones(source.shape[:2], np.uint8)
    covered = cv2.warpAffine(ones, to_source[:2], size, flags=flags | cv2.INTER_NEAREST) > 0
    if (shrink := abs(np.linalg.det(matrix))) > 1.5:
        source = _blur(source, 0.4 * (shrink - 1) ** 0.5)
    flags |= cv2.INTER_CUBIC
    return cv2.warpAffine(source, to_source[:2], size, None, flags, cv2.BORDER_REPLICATE), covered


def _grey(pixels: Pixels) -> np.ndarray:
    return cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY).astype(np.float32)


class Verifier:
    """Compares candidates with one region of one query."""

    def __init__(self, pixels: Pixels, region: Mask) -> None:
        # A pasted region's rim is blended with the host.
        core = cv2.erode(
            region.view(np.uint8), cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (5, 5))
        )
        region = core > 0 if core.sum() > 0.4 * region.sum() else region
        self._box, self._shape = Box.bounding(region), region.shape
        self._colour, self._region = self._box.of(pixels), self._box.of(region)
        self._grey = _grey(self._colour)
        self._weight = self._region.astype(np.float32)
        self._reach = functools.cache(lambda sigma: _blur(self._weight, sigma) + 1e-4)
        self._bands = self._split(self._grey)
        self._patterns = [self._pattern(band, level) for level, band in enumerate(self._bands)]

    def _mean(self, plane: np.ndarray, sigma: float) -> np.ndarray:
        """A local mean that takes nothing from outside the region."""
        return np.asarray(_blur(plane * self._weight, sigma) / self._reach(sigma))

    def _split(self, grey: np.ndarray) -> list[np.ndarray]:
        """Fine and coarse detail."""
        sharp, soft, softer = (self._mean(grey, sigma) for sigma in (0.7, 1.8, 4.0))
        return [sharp - soft, soft - softer]

    def _pattern(self, band: np.ndarray, level: int) -> np.ndarray:
        """Detail with its local contrast evened out, so that faint parts count in the alignment."""
        return np.asarray(band / np.sqrt(self._mean(band * band, 4.0) + (1.0, 0.5)[level]))

    @functools.cached_property
    def _telling(self) -> tuple[np.ndarray, np.ndarray]:
        """How far each pixel is from lying on a plain edge, and from lying near any edge."""
        dy, dx = (cv2.Sobel(self._bands[0], cv2.CV_32F, *order) for order in ((0, 1), (1, 0)))
        xx, yy, xy = (self._mean(product, 3.0) for product in (dx * dx, dy * dy, dx * dy))
        isotropy = 4 * (xx * yy - xy * xy) / ((xx + yy) ** 2 + 1e-6)
        fine, coarse = (self._mean(band * band, 3.0) for band in self._bands)
        calm = (coarse < 2.0 + 0.5 * fine) & (isotropy > 0.5) & (coarse < 12)
        # Labels and scale bars recur in many pictures, and are far sharper than anything in them.
        ranges = cv2.morphologyEx(self._colour, cv2.MORPH_GRADIENT, np.ones((4, 4), np.uint8))
        printed = cv2.dilate((ranges.max(-1) > 190).view(np.uint8), np.ones((13, 13), np.uint8))
        weight = self._weight * np.where(printed, np.float32(0.05), np.float32(1))
        return (0.15 + 0.85 * isotropy.clip(0, 1)) * weight, calm * weight

    def _aligned(self, source: np.ndarray, candidate: Candidate, sign: int) -> np.ndarray:
        """Gauss-Newton steps on the affine map, around the matched points, coarse to fine."""
        corner, matrix = np.array(self._box[:2]), candidate.matrix
        support = np.zeros(self._region.shape, np.uint8)
        hull = cv2.convexHull(np.rint(candidate.inliers - corner).astype(np.int32))
        cv2.polylines(cv2.fillConvexPoly(support, hull, 1), [hull], True, 1, 48)
        rows, columns = np.nonzero(support & self._region)
        step = 1 + len(rows) // _SAMPLES
        rows, columns = rows[::step], columns[::step]
        if len(rows) < 30:
            return matrix
        points = np.stack([columns, rows], 1).astype(np.float32)
        centre, spread = points.mean(0), 20.0
        basis = np.hstack([(points - centre) / spread, np.ones((len(points), 1), np.float32)])
        for level in (1, 0):
            band = self._split(warped(source, matrix, self._box)[0])[level]
            theirs, ours = sign * self._pattern(band, level), self._patterns[level][rows, columns]
            layers = np.dstack([theirs, *np.gradient(theirs)[::-1]])
            motion = np.zeros((2, 3), np.float32)
            for _ in range(7):
                moved = (points + basis @ motion.T)[None]
                value, dx, dy = cv2.remap(layers, moved, None, cv2.INTER_LINEAR)[0].T
                jacobian, error = (
                    np.hstack([dx[:, None] * basis, dy[:, None] * basis]),
                    ours - value,
                )
                weighted = jacobian.T / (1 + (error / 0.6) ** 2)
                change = np.linalg.solve(weighted @ jacobian + 0.5 * np.eye(6), weighted @ error)
                motion += 1.4 * change.reshape(2, 3)
                if np.abs(change).max() < 0.01:
                    break
            linear = motion[:, :2] / spread
            if np.abs(linear).max() < 0.4:
                shift = motion[:, 2] - linear @ (centre + corner)
                matrix = matrix @ np.block([[np.eye(2) + linear, shift[:, None]], [0, 0, 1]])
        return matrix

    def _likeness(self, aligned: np.ndarray, covered: Mask, sign: int) -> float:
        """From the correlation of tones in windows as high as the region, and a few lanes wide."""
        height, width = self._region.shape
        window, weight = (min(2 * height, width // 2 + 1), height), self._weight * covered

        def mean(plane: np.ndarray) -> np.ndarray:
            return np.asarray(cv2.blur(plane * weight, window) / (cv2.blur(weight, window) + 1e-4))

        ours, theirs = (self._mean(grey - grey.mean(), 1.2) for grey in (self._grey, aligned))
        m, n = mean(ours), mean(theirs)
        a, b = (mean(ours**2) - m * m).clip(0), (mean(theirs**2) - n * n).clip(0)
        correlation = sign * (mean(ours * theirs) - m * n) / np.sqrt((a + 1) * (b + 1))
        information = -0.5 * np.log1p(-(correlation.clip(0, 0.9995) ** 2))
        return float((information**2 * weight).sum() / self._weight.sum())

    def weigh(self, source: Pixels, candidate: Candidate) -> Evidence:
        grey, sign = _grey(source), -1 if candidate.inverted else 1
        matrix = self._aligned(grey, candidate, sign)
        aligned, covered = warped(grey, matrix, self._box)
        information = []
        for ours, theirs, sigma in zip(self._bands, self._split(aligned), (3.0, 5.0), strict=True):
            product, a, b = (self._mean(p, sigma) for p in (ours * theirs, ours**2, theirs**2))
            correlation = (sign * product / np.sqrt((a + 0.01) * (b + 0.01))).clip(0, 0.998)
            information.append(-0.5 * np.log1p(-(correlation**2)) * covered)
        distinct, calm = self._telling
        surplus = self._mean(0.65 * information[0] + 0.35 * information[1] - _CHANCE, 4.0)
        agreeing = (surplus > 0) & self._region & covered
        # A pixel of an enlarged source is not a sample of its own.
        samples = min(abs(float(np.linalg.det(matrix))), 1) / 10
        shared = float((surplus * distinct)[agreeing].sum())
        grain = float(((information[0] - 0.25) * calm)[agreeing].sum())
        fit = shared / (float(distinct[agreeing].sum()) + 1)
        detail = np.minimum(np.abs(self._bands[0]), 3) * distinct
        share = float(detail[agreeing].sum() / (detail[covered].sum() + 1))
        likeness = self._likeness(aligned, covered, sign)
        error = cv2.blur(warped(source, matrix, self._box)[0] - self._colour.astype("f"), (3, 3))
        distance = np.abs(error[self._region]).mean() / (4 + self._grey[self._region].std() / 5)
        closeness = float(np.exp(-distance / 2))
        whole = np.zeros(self._shape, bool)
        self._box.of(whole)[:] = agreeing
        return Evidence(
            matrix, shared * samples, grain * samples, fit, share, whole, likeness, closeness
        )


def same_pose(a: np.ndarray, b: np.ndarray, points: np.ndarray, pixels: float = 4) -> bool:
    return bool(np.abs(transformed(a, points) - transformed(b, points)).mean() < pixels)
