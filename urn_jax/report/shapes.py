"""Outlines and maps in the unit square, so that they fit a picture at any resolution."""

from collections.abc import Sequence

import cv2
import numpy as np

from urn_jax.core.images import Mask

# An outline is for the eye, and one of speckles would hide the picture.
_MOST_CONTOURS = 40


def shares(box: Sequence[float], width: float, height: float) -> list[float]:
    """A box's edges as shares of the picture that it lies in."""
    return [round(edge / side, 5) for edge, side in zip(box, (width, height) * 2, strict=True)]


def rectangle(edges: Sequence[float]) -> str:
    """An SVG path."""
    return "M{0} {1}H{2}V{3}H{0}Z".format(*edges)


def outline(mask: Mask) -> str:
    """An SVG path around the largest parts of a mask, through the centres of their edge pixels."""
    contours, _ = cv2.findContours(mask.astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    largest = sorted(contours, key=lambda c: -cv2.arcLength(c, True))[:_MOST_CONTOURS]
    corners = ((cv2.approxPolyDP(c, 0.7, True)[:, 0] + 0.5) / mask.shape[::-1] for c in largest)
    return "".join(f"M{' '.join(f'{v:.4f}' for v in points.ravel())}Z" for points in corners)


def carried(mask: Mask, matrix: np.ndarray, onto: np.ndarray) -> Mask:
    """Where the affine `matrix` takes a mask in the picture `onto`."""
    size, flags = onto.shape[1::-1], cv2.INTER_NEAREST
    return np.asarray(cv2.warpAffine(mask.astype(np.uint8), matrix[:2], size, flags=flags) > 0)


def unit_map(matrix: np.ndarray, first: np.ndarray, second: np.ndarray) -> list[float]:
    """A map between two pictures' pixel centres as one between their unit squares.

    The six numbers are in SVG's order: x' = ax + cy + e and y' = bx + dy + f.
    """

    def to_pixels(picture: np.ndarray) -> np.ndarray:
        return np.array([[picture.shape[1], 0, -0.5], [0, picture.shape[0], -0.5], [0, 0, 1]])

    unit = np.linalg.inv(to_pixels(second)) @ matrix @ to_pixels(first)
    return [round(value, 7) for value in unit[:2].T.ravel().tolist()]
