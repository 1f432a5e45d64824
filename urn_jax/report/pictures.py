"""Pictures for a report, as data URIs."""

import base64
import io
from collections.abc import Sequence

import cv2
import numpy as np
from PIL import Image

from urn_jax.core.boxes import Box
from urn_jax.core.images import Pixels
from urn_jax.core.planes import shrunk
from urn_jax.matching.difference import toned
from urn_jax.matching.evidence import Evidence

# Told apart with any kind of colour vision.
ORANGE, BLUE = (230, 97, 0), (0, 114, 178)
_EVIDENCE_SIDE = 2400


def _uri(array: np.ndarray, kind: str, **options: int) -> str:
    buffer = io.BytesIO()
    Image.fromarray(array).save(buffer, kind, **options)
    return f"data:image/{kind};base64,{base64.b64encode(buffer.getvalue()).decode()}"


def exact(array: np.ndarray) -> str:
    """Without loss, since JPEG would add edges of its own to the evidence."""
    return _uri(shrunk(array, _EVIDENCE_SIDE), "png", compress_level=3)


def preview(pixels: Pixels, side: int = 800) -> str:
    return _uri(shrunk(pixels, side), "jpeg", quality=70)


def overlay(opacity: np.ndarray, colour: Sequence[int] = ORANGE) -> str:
    """One colour, as opaque at each pixel as `opacity` (0 to 1) says."""
    alpha = (np.clip(opacity, 0, 1) * 31).astype(np.uint8) * 8
    return exact(np.dstack([np.full((*alpha.shape, 3), colour, np.uint8), alpha]))


def gradient(pixels: Pixels) -> str:
    """The size of the change in grey, scaled to the background's, so a seam is a dark line."""
    grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    change = np.hypot(cv2.Sobel(grey, cv2.CV_32F, 1, 0), cv2.Sobel(grey, cv2.CV_32F, 0, 1))
    usual = 2.5 * max(float(np.median(change)), 3)
    return exact((255 / (1 + (change / usual) ** 2)).astype(np.uint8))


def background_level(pixels: Pixels) -> float:
    """The grey, from 0 to 1, around which the contrast control stretches."""
    return round(max(float(np.median(pixels[::2, ::2])) / 255, 0.02), 3)


def position(edges: Sequence[int], pixels: np.ndarray) -> str:
    """CSS that lays an element over `box` in a picture of `pixels` at any size."""
    box, (height, width) = Box(*edges), pixels.shape[:2]
    shares = box.x0 / width, box.y0 / height, box.width / width, box.height / height
    return "left:{:.2%};top:{:.2%};width:{:.2%};height:{:.2%}".format(*shares)


def outlined(pixels: Pixels, region: np.ndarray | None, colour: Sequence[int] = ORANGE) -> str:
    """A preview with a line around a region, which may be given at any size."""
    pixels = shrunk(pixels, 800).copy()
    if region is not None:
        mask = cv2.resize(
            region.view(np.uint8), pixels.shape[1::-1], interpolation=cv2.INTER_NEAREST
        )
        contours, _ = cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
        cv2.drawContours(pixels, contours, -1, colour, 1 + (min(mask.shape) > 100))
    return _uri(pixels, "jpeg", quality=90, subsampling=0)


def matched(evidence: Evidence, source: Pixels | None = None) -> np.ndarray:
    """The area that agrees, with its gaps closed: in the query, or else in the `source`."""
    region = cv2.morphologyEx(evidence.agreeing.view(np.uint8), cv2.MORPH_CLOSE, np.ones((15, 15)))
    if source is not None:
        region = cv2.warpAffine(region, evidence.matrix[:2], source.shape[1::-1], flags=0)
    return region > 0


def aligned(pixels: Pixels, source: Pixels, evidence: Evidence) -> str:
    """The source moved onto the query and given its tones, with grey where it does not reach."""
    laid, covered = toned(pixels, source, evidence)
    return exact(np.where(covered[..., None], laid.clip(0, 255), 200).astype(np.uint8))
