"""The quality of a run's uncertainty, and how it grows with the number of samples."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from matplotlib.figure import Figure

from urn_jax.data.samples import Sample
from urn_jax.detector.detector import Detector
from urn_jax.detector.weights import Weights
from urn_jax.evaluation import metrics, protocol, reliability, scoring

SAMPLE_COUNTS = (2, 4, 8, 16, 32)
NEAR = 8

_PIXELS = 2_000_000
_IMAGES_FOR_COUNTS = 120


class PixelSample(NamedTuple):
    """A random share of all pixels. `near` is within `NEAR` of a true or predicted junction."""

    truth: np.ndarray
    final: np.ndarray
    coarse: np.ndarray
    measure: np.ndarray
    deviation: np.ndarray
    near: np.ndarray

    @property
    def wrong(self) -> np.ndarray:
        """Whether stage 1's mask differs from the truth."""
        return np.asarray((self.coarse > 0.5) != self.truth)


class Assessment(NamedTuple):
    """A row for all pixels and one for those near junctions, and what they were worked out from."""

    rows: list[protocol.Row]
    pixels: PixelSample
    outcomes: list[metrics.Outcome]


def _collect(
    detector: Detector, samples: Sequence[Sample]
) -> tuple[PixelSample, list[metrics.Outcome]]:
    rng, parts, outcomes = np.random.default_rng(0), [], []
    share = min(1, _PIXELS / sum(sample.load().mask.size for sample in samples))
    for (_, truth), found in scoring.predictions(detector, samples):
        marked = (truth | found.mask | (found.coarse > 0.5)).view(np.uint8)
        near = cv2.dilate(marked, np.ones((2 * NEAR + 1,) * 2, np.uint8)) > 0
        kept = rng.random(truth.shape) < share
        planes = truth, found.probability, found.coarse, found.measure, found.uncertainty, near
        parts.append([plane[kept] for plane in planes])
        outcomes.append(
            metrics.Outcome(bool(truth.any()), found.logit, metrics.Confusion.of(found.mask, truth))
        )
    return PixelSample(*map(np.concatenate, zip(*parts, strict=True))), outcomes


def _regions(pixels: PixelSample) -> dict[str, PixelSample]:
    near = {"near junctions": PixelSample(*(part[pixels.near] for part in pixels))}
    return {"all pixels": pixels, **(near if pixels.near.any() else {})}


def _curves(pixels: PixelSample) -> tuple[np.ndarray, np.ndarray]:
    return reliability.sparsification(pixels.measure, np.abs(pixels.coarse - pixels.truth))


def assess(detector: Detector, samples: Sequence[Sample]) -> Assessment:
    """Measures the final model's calibration, and how well uncertainty finds stage 1's errors."""
    pixels, outcomes = _collect(detector, samples)
    summary = metrics.summarize(outcomes)
    about = {"samples": detector.weights.settings.sampling.samples, "images": len(samples)}
    cost = detector.gigaflops()
    rows = [
        {
            **about,
            "region": name,
            **reliability.calibration(part.final, part.truth),
            "error_auroc": reliability.error_auroc(part.measure, part.wrong),
            "deviation_auroc": reliability.error_auroc(part.deviation, part.wrong),
            "ause": float(np.subtract(*_curves(part)).mean()),
            "f1": summary["f1"],
            "auc": summary["auc"],
            "gflop": cost,
        }
        for name, part in _regions(pixels).items()
    ]
    return Assessment(rows, pixels, outcomes)


def with_samples(weights: Weights, count: int) -> Weights:
    """Weights that draw `count` samples, on the smallest canvas alone, to spare compilations."""
    canvas = min(weights.settings.canvases, key=np.prod)
    return weights.changed({"sampling.samples": count, "canvases": (canvas,)})


def run(
    detector: Detector, samples: Sequence[Sample], options: protocol.Options
) -> protocol.Result:
    counts = SAMPLE_COUNTS if options.counts is None else options.counts
    rows, pixels, outcomes = assess(detector, samples)
    chosen = np.sort(np.random.default_rng(0).permutation(len(samples))[:_IMAGES_FOR_COUNTS])
    some = [samples[i] for i in chosen]
    by_count = [assess(Detector(with_samples(detector.weights, n)), some).rows[-1] for n in counts]
    logits, spliced = scoring.logits_and_labels(outcomes)
    scores = np.array([detector.weights.calibration.score(logit) for logit in logits])
    risks = reliability.risks(-np.abs(scores - 0.5), (scores > 0.5) != spliced)

    figure = Figure((14, 3.4), layout="constrained")
    believed, removed, covered, counted = figure.subplots(1, 4)
    believed.plot((0, 1), (0, 1), ":", color="grey")
    for name, part in _regions(pixels).items():
        believed.plot(*reliability.diagram(part.final, part.truth)[:2], "o-", label=name)
        ours, oracle = _curves(part)
        (line,) = removed.plot(ours, label=name)
        removed.plot(oracle, ":", color=line.get_color(), label="oracle")
    covered.plot(np.arange(1, len(risks) + 1) / len(risks), risks, label="images")
    for key in ("f1", "auc", "error_auroc") if by_count else ():
        labels = [f"{row['samples']}\n{row['gflop']:.1f}" for row in by_count]
        counted.plot(labels, np.array([row[key] for row in by_count], float), "o-", label=key)
    believed.set(title="Reliability", xlabel="probability", ylabel="frequency")
    removed.set(title="Sparsification", xlabel="% of pixels removed", ylabel="error left")
    covered.set(title="Risk and coverage", xlabel="share answered", ylabel="error rate")
    counted.set(title="Number of samples", xlabel="samples, and GFLOP")
    for axes in (axes for axes in figure.axes if axes.lines):
        axes.legend()
    details = {"aurc": float(risks.mean()), "risks": risks.tolist()}
    return protocol.table_and_plot("uncertainty", detector, rows + by_count, figure, **details)
