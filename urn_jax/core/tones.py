"""Brings a deep scan down to 8 bits, keeping both its bands and the grain of its background."""

import math

import cv2
import numpy as np

_DEPTHS = (8, 12, 14, 16)  # Cameras store 12 or 14 bits in a 16-bit file.
_SAMPLE_PIXELS = 1_000_000  # Enough for a median, and quick to sort.
_WELL_FILLED = 0.5  # A picture that spans this share of its depth is left at that exposure.
_GRAIN_LEVELS = 2.5  # Grain of this many grey levels comes through rounding almost whole.
_SHARPEST_KNEE = 1 / 400  # Of the window. This bounds the gain on a background without grain.
_HALF_NORMAL_MEDIAN = 0.954  # The median of |a − b| for independent normal a and b, in σ.


def to_8_bit(values: np.ndarray) -> np.ndarray:
    """Grey or colour samples of any type as grey levels, by one rising curve for all colours.

    A picture that was widened from 8 bits gets its own levels back. Any other is windowed by its
    content, so that neither a hot pixel nor an offset costs it contrast. Where a straight line
    would round the background's grain away, as in a linear scan, the curve is
    asinh((value − background) / knee): straight near the background, and logarithmic in the bands.
    """
    if values.dtype == np.uint8:
        return values
    values = _finite(values)
    step = math.ceil(math.sqrt(values.shape[0] * values.shape[1] / _SAMPLE_PIXELS))
    distinct = np.unique(values[::step, ::step])
    full = _full_scale(values)
    if full and len(np.unique(_levels(distinct, full))) == len(distinct):
        return _levels(values, full)
    grain = _grain(values[::step])
    low, high = _content(values, grain)
    if full and high - low >= _WELL_FILLED * full:
        low, high = 0, full
    span = (high - low) or 1
    shares = ((values - np.float32(low)) / np.float32(span)).clip(0, 1)
    # A picture of few values has no grain between its levels to lose.
    if len(distinct) > 256 and 255 * grain / span < _GRAIN_LEVELS:
        shares = _steepened(shares, float(np.median(shares[::step, ::step])), grain / span)
    return np.asarray(np.rint(255 * shares), np.uint8)


def opacity(alpha: np.ndarray) -> np.ndarray:
    """An alpha plane as 8 bits. It is never windowed: half clear stays half clear."""
    alpha = _finite(alpha).clip(0)
    return _levels(alpha, _full_scale(alpha) or float(alpha.max()))


def _finite(values: np.ndarray) -> np.ndarray:
    """As a type that OpenCV filters, with the least finite value in place of NaN."""
    if values.dtype == np.uint16:
        return values
    values = values.astype(np.float32)
    if (finite := np.isfinite(values)).all():
        return values
    known = values[finite] if finite.any() else np.zeros(1)
    return np.nan_to_num(values, nan=known.min(), neginf=known.min(), posinf=known.max())


def _full_scale(values: np.ndarray) -> float | None:
    """The value of white at the depth that the values fill. None if they fit no usual depth."""
    low, high = float(values.min()), float(values.max())
    if low < 0 or high >= 2**16:
        return None
    if values.dtype.kind == "f" and high < 16:
        return 1.0 if high <= 1 else None
    bits = next(bits for bits in _DEPTHS if high < 2**bits)
    if 8 < bits < 16 and not ((values % 257).any() and (values % 256).any()):
        bits = 16  # Widened from 8 bits, however dark it is.
    return 2.0**bits


def _levels(values: np.ndarray, full: float) -> np.ndarray:
    scaled = np.rint(values * np.float32(255)) if full == 1 else values * np.float32(256 / full)
    return np.asarray(scaled.clip(0, 255), np.uint8)


def _grain(rows: np.ndarray) -> float:
    """The noise's σ, from pixels two apart, since a scanner blurs neighbours together."""
    steps = np.abs(rows[:, 2:].astype(np.float32) - rows[:, :-2])
    # Clipped parts and padding are flat, and say nothing of the noise.
    return float(np.median(steps[steps > 0])) / _HALF_NORMAL_MEDIAN if steps.any() else 0.0


def _content(values: np.ndarray, grain: float) -> tuple[float, float]:
    """The range of the values without lone pixels and lines, which a 3×3 median takes out."""
    cleaned = cv2.medianBlur(np.ascontiguousarray(values), 3)
    low, high = float(cleaned.min()) - 3 * grain, float(cleaned.max()) + 3 * grain
    least, most = float(values.min()), float(values.max())
    return (max(low, least), min(high, most)) if high > low else (least, most)


def _steepened(shares: np.ndarray, background: float, grain: float) -> np.ndarray:
    """The gentlest asinh curve from 0–1 to 0–1 that gives the grain `_GRAIN_LEVELS`."""
    knees = np.geomspace(1, _SHARPEST_KNEE, 64)
    starts, stops = np.arcsinh(-background / knees), np.arcsinh((1 - background) / knees)
    enough = 255 * grain / (knees * (stops - starts)) >= _GRAIN_LEVELS
    best = enough.argmax() if enough.any() else -1
    knee, start, stop = (float(each[best]) for each in (knees, starts, stops))
    return np.asarray((np.arcsinh((shares - background) / knee) - start) / (stop - start))
