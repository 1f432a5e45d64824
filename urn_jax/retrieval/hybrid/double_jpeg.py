"""The paper's localizer, after Lin, He, Tang and Tang (2009).

Quantising twice leaves a periodic histogram. A pasted block, quantised once, ignores the period.
"""

import functools
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import safetensors.numpy

from urn_jax.core.images import Mask, Pixels

CLASSIFIER = Path(__file__).parents[2] / "shipped" / "localizer.safetensors"

# Higher frequencies are nearly all quantised to zero.
_FREQUENCIES = [(u, v) for u in range(5) for v in range(5 - u) if u + v]
# A histogram is nearly empty beyond this magnitude, which leaves room for four longest periods.
_REACH, _LONGEST_PERIOD = 48, 12
# Fewer histograms than this show a period by chance.
_FEWEST_HISTOGRAMS = 3
# For each bin of a period: the counts that the test needs, and the χ² that chance may give.
_COUNTS_TO_A_BIN, _CHANCE_MISFIT = 5, 4
# The misfit to a count that makes a period: a base, and more for each of its bins.
_MISFIT, _MISFIT_TO_A_BIN = 0.08, 0.02
# A multiple of a period fits as well as it does, so a longer one must be this much stronger.
_STRONGER = 1.15


class Quantisation(NamedTuple):
    """A JPEG file's steps (channels, 8, 8), and by how much it shrinks its chroma."""

    steps: np.ndarray = np.ones((3, 8, 8))
    subsampling: tuple[int, int] = (1, 1)


def coefficients(plane: np.ndarray) -> np.ndarray:
    """The DCT of each whole 8×8 block, as (rows, columns, 8, 8)."""
    rows, columns = plane.shape[0] // 8, plane.shape[1] // 8
    blocks = plane[: 8 * rows, : 8 * columns].reshape(rows, 8, columns, 8).swapaxes(1, 2)
    basis = cv2.dct(np.eye(8, dtype=np.float32), flags=cv2.DCT_ROWS)
    return np.asarray(basis.T @ blocks @ basis)


def period(histogram: np.ndarray) -> int:
    """The period of a histogram of magnitudes, or 1 if it has none beyond what chance gives."""
    counts = histogram[1:].astype(float)
    best, found = 1.0, 1
    for length in range(2, _LONGEST_PERIOD + 1):
        whole = counts[: len(counts) // length * length].reshape(-1, length)
        totals = whole.sum(1)
        if len(totals) < 2 or totals[1:].sum() < _COUNTS_TO_A_BIN * length:
            continue
        # Each count as a share of its period, against the plain slope from one period to the next.
        decay = ((totals[1:].sum() + 1) / (totals[:-1].sum() + 1)) ** (np.arange(length) / length)
        expected = totals.sum() * decay / decay.sum()
        misfit = ((whole.sum(0) - expected) ** 2 / expected).sum()
        needed = totals.sum() * (_MISFIT + _MISFIT_TO_A_BIN * length)
        strength = (misfit - _CHANCE_MISFIT * length) / needed
        if strength > _STRONGER * best:
            best, found = strength, length
    return found


def _unchanged(magnitudes: np.ndarray) -> np.ndarray | None:
    """Each block's posterior Pu / (Pu + Pt) by one histogram, less the even odds of ½."""
    histogram = np.bincount(magnitudes.ravel(), minlength=_REACH + _LONGEST_PERIOD)
    if (length := period(histogram[: _REACH + 1])) == 1:
        return None
    in_period = np.convolve(histogram, np.ones(length), "same")
    posterior = 1 - 1 / (1 + length * histogram / np.maximum(in_period, 1))
    return np.where((magnitudes > 0) & (magnitudes <= _REACH), posterior[magnitudes] - 0.5, 0)


def block_features(pixels: Pixels, quantisation: Quantisation) -> np.ndarray | None:
    """The posterior map, as (rows, columns, features). None if the picture has no periods."""
    planes = cv2.cvtColor(pixels.astype(np.float32), cv2.COLOR_RGB2YCrCb)[..., [0, 2, 1]]
    rows, columns = pixels.shape[0] // 8, pixels.shape[1] // 8
    maps = []
    for channel in range(3 if min(rows, columns) >= 4 else 0):
        x, y = quantisation.subsampling if channel else (1, 1)
        plane = planes[: 8 * rows, : 8 * columns, channel]
        blocks = coefficients(plane.reshape(-1, y, 8 * columns // x, x).mean((1, 3)))
        quantised = np.abs(np.rint(blocks / quantisation.steps[channel])).astype(int)
        for u, v in _FREQUENCIES:
            if (posterior := _unchanged(quantised[..., u, v])) is not None:
                full = posterior.repeat(y, 0).repeat(x, 1)
                maps.append(np.pad(full, ((0, rows - len(full)), (0, columns - full.shape[1]))))
    if len(maps) < _FEWEST_HISTOGRAMS:
        return None
    layers = [np.mean(part, 0) for part in (np.maximum(maps, 0), np.minimum(maps, 0))]
    scaled = [layer / (np.abs(layer).mean() + 0.01) for layer in layers]
    return np.dstack([cv2.blur(layer, (n, n)) for layer in layers + scaled for n in (1, 3, 5)])


@functools.cache
def _svm() -> dict[str, np.ndarray]:
    return dict(safetensors.numpy.load_file(CLASSIFIER))


def localize(pixels: Pixels, quantisation: Quantisation) -> Mask | None:
    """The blocks that a linear SVM calls pasted, cleaned up. None where there is no evidence:
    the host was never a JPEG, its grid has moved, or both saves had one quality."""
    features = block_features(pixels, quantisation)
    if features is None:
        return None
    blocks = (features @ _svm()["weights"] + _svm()["bias"] > 0).view(np.uint8)
    square = np.ones((3, 3), np.uint8)
    blocks = cv2.dilate(cv2.erode(cv2.medianBlur(blocks, 3), square), square)
    mask = blocks.repeat(8, 0).repeat(8, 1) > 0
    return np.pad(mask, [(0, side % 8) for side in pixels.shape[:2]], "edge")


def quantisation_of(path: str) -> Quantisation:
    """From a JPEG's header. Any other file was last saved without loss, in steps of one."""
    from PIL import Image

    if not path.lower().endswith((".jpg", ".jpeg")):
        return Quantisation()
    with Image.open(path) as image:
        tables, layers = getattr(image, "quantization", None), getattr(image, "layer", None)
    if not (tables and layers):
        return Quantisation()
    steps = [np.reshape(tables[table], (8, 8)) for *_, table in (layers * 3)[:3]]
    return Quantisation(np.maximum(steps, 1), (min(layers[0][1], 2), min(layers[0][2], 2)))
