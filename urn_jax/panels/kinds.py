"""Tells blots and gels from photographs and from graphics, by a small network over statistics."""

import functools
from pathlib import Path

import cv2
import numpy as np
import safetensors.numpy

from urn_jax.core.images import Pixels
from urn_jax.core.planes import scaled

KINDS = ("blot", "photo", "graphic")
CLASSIFIER = Path(__file__).parents[1] / "shipped" / "kinds.safetensors"


def _fitted(pixels: np.ndarray, area: int) -> np.ndarray:
    scale = min(1, (area / (pixels.shape[0] * pixels.shape[1])) ** 0.5)
    return scaled(pixels, scale, least=6)


def _colour(pixels: Pixels) -> list[float]:
    """How colourful, and how much of that is more than a tint that follows the grey level."""
    values = pixels.reshape(-1, 3).astype(np.float32)
    grey = values.mean(1, keepdims=True)
    tints = np.hstack([(grey / 255) ** power for power in range(3)])
    rest = values - grey - tints @ np.linalg.lstsq(tints, values - grey)[0]
    chroma = np.ptp(values, axis=1)
    return np.log1p([chroma.mean(), np.quantile(chroma, 0.97), np.abs(rest).mean()]).tolist()


def _tones(grey: np.ndarray) -> list[float]:
    counts = np.bincount(grey.ravel(), minlength=256) / grey.size
    entropy = -(counts * np.log2(counts + 1e-9)).sum()
    levels = np.quantile(grey, (0.01, 0.1, 0.5, 0.9)) / 255
    return [*levels, counts.max(), counts[250:].sum(), counts[:12].sum(), entropy / 4]


def _edges(ink: np.ndarray) -> list[float]:
    """Bands are soft and lie flat. Print is sharp in every direction, and cells have none."""
    down, across = np.abs(np.diff(ink, axis=0)), np.abs(np.diff(ink, axis=1))
    bends = [np.abs(np.diff(ink, 2, axis)).mean() for axis in (0, 1)]
    twist = np.abs(np.diff(np.diff(ink, axis=0), axis=1)).mean()
    energies = np.log(np.array([down.mean(), across.mean(), *bends, twist]) + 1e-3)
    peaks = [np.quantile(steps, (0.5, 0.99)) for steps in (down, across)]
    lines = [steps.mean(axis).max() for steps, axis in ((down, 1), (across, 0))]
    return [
        *(energies - energies.mean()),
        energies.mean(),
        *np.log(np.hstack([*peaks, lines]) + 0.01),
    ]


def _layout(ink: np.ndarray) -> list[float]:
    """Lanes crossed with bands make a picture of low rank, whose marks are wide and convex."""
    power = np.linalg.svd(ink, compute_uv=False) ** 2
    rest = 1 - np.cumsum(power)[[0, 1, 3]] / (power.sum() + 1e-6)
    profiles = [ink.mean(axis).std() / (ink.std() + 1e-3) for axis in (0, 1)]
    border = [side.mean() for side in (ink[[0, -1]], ink[:, [0, -1]])]
    found = [*np.log(rest.clip(0) + 1e-3), *profiles, *border]
    for level in (0.25, 0.6):
        marks = (ink > level).view(np.uint8)
        stats = cv2.connectedComponentsWithStats(marks)[2][1:].astype(float)
        _, _, width, height, area = stats.T if len(stats) else np.ones((5, 1))
        shapes = np.log(width / height), area / (width * height), height / len(ink)
        found += [np.average(shape, weights=area) for shape in shapes]
        found += [marks.mean(), np.log1p(len(stats)), np.log(area.max() / ink.size)]
    return found


def describe(pixels: Pixels) -> np.ndarray:
    """The statistics of one panel."""
    height, width = pixels.shape[:2]
    pixels = _fitted(pixels, 160 * 160)
    grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    low, middle, high = np.quantile(grey, (0.005, 0.5, 0.995))
    dark = high - middle > middle - low
    ink = ((grey - low if dark else high - grey) / max(high - low, 24)).astype(np.float32)
    shape = [np.log(width / height), np.log(min(height, width, 200)), dark, np.log1p(high - low)]
    scales = [*_edges(ink), *_edges(_fitted(ink, ink.size // 6))]
    rest = [*_colour(pixels[::2, ::2]), *_tones(grey), *_layout(_fitted(ink, 80 * 80))]
    return np.array([*shape, *scales, *rest], np.float32)


@functools.cache
def _shipped() -> dict[str, np.ndarray]:
    return dict(safetensors.numpy.load_file(CLASSIFIER))


def probabilities(described: np.ndarray, layers: dict[str, np.ndarray] | None = None) -> np.ndarray:
    """Of each of `KINDS`, along the last axis."""
    layers = layers or _shipped()
    hidden = np.maximum(described @ layers["hidden"] + layers["hidden_bias"], 0)
    logits = hidden @ layers["out"] + layers["out_bias"]
    odds = np.exp(logits - logits.max(-1, keepdims=True))
    return np.asarray(odds / odds.sum(-1, keepdims=True))


def is_blot(pixels: Pixels) -> bool:
    """For any picture. The classifier knows only what figures hold, but a blot has one hue."""
    return _colour(_fitted(pixels, 80 * 80))[-1] < np.log1p(2) and kind_of(pixels) == "blot"


def kind_of(pixels: Pixels) -> str:
    return KINDS[int(probabilities(describe(pixels)).argmax())]
