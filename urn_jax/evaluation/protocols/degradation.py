"""Fig. 4: the test split blurred, compressed, made noisy, and captured from a screen."""

import functools
from collections.abc import Callable, Sequence

import cv2
import numpy as np
from matplotlib.figure import Figure

from urn_jax.data import degradations
from urn_jax.data.samples import Example, Sample
from urn_jax.detector.detector import Detector
from urn_jax.evaluation import protocol

SCREEN = (1080, 1920)


def screenshot(example: Example) -> Example:
    """Simulates a screenshot: scales the image to fill a 1920×1080 screen, and back."""
    scale = np.divide(SCREEN, example.mask.shape).min()
    size = [max(round(side * scale), 1) for side in example.mask.shape[::-1]]
    kernel = cv2.INTER_LINEAR if scale > 1 else cv2.INTER_AREA
    captured = cv2.resize(example.image, size, interpolation=kernel)
    # Back at its own size, the panel keeps its mask, and its junction keeps its width.
    kernel = cv2.INTER_AREA if scale > 1 else cv2.INTER_LINEAR
    return example._replace(
        image=cv2.resize(captured, example.mask.shape[::-1], interpolation=kernel)
    )


def _degraded(kind: str, level: int | None, example: Example, number: int) -> Example:
    rng = np.random.default_rng(number)
    changes: dict[str, Callable[..., np.ndarray]] = {
        "none": lambda image, _: image,
        "blur": degradations.blur,
        "jpeg": degradations.jpeg,
        "noise": functools.partial(degradations.noise, rng=rng),
        "simulated screenshot": lambda *_: screenshot(example).image,
    }
    return example._replace(image=changes[kind](example.image, level))


LEVELS: dict[str, Sequence[int | None]] = {
    "none": (None,),
    "blur": range(3, 14, 2),
    "jpeg": range(90, 14, -15),
    "noise": range(5, 31, 5),
    "simulated screenshot": (None,),
}
_AXES = {"blur": "Gaussian kernel size", "jpeg": "JPEG quality", "noise": "noise deviation"}


def run(
    detector: Detector, samples: Sequence[Sample], options: protocol.Options
) -> protocol.Result:
    rows = []
    for kind, levels in LEVELS.items():
        for level in levels:
            change = functools.partial(_degraded, kind, level)
            found = protocol.figures(detector, protocol.outcomes_after(detector, samples, change))
            rows.append({"degradation": kind, "level": level or "", **found})
    figure = Figure((13, 3.2), layout="constrained")
    for axes, kind in zip(figure.subplots(1, 4, sharey=True), list(LEVELS)[1:], strict=True):
        shown = [row for row in rows if row["degradation"] in ("none", kind)]
        labels = [str(row["level"] or row["degradation"]) for row in shown]
        for key in ("f1", "auc", "false_alarm_rate"):
            axes.plot(labels, np.array([row[key] for row in shown], float), "o-", label=key)
        axes.set(xlabel=_AXES.get(kind, ""), ylim=(0, 1), xmargin=0.15)
    figure.axes[0].legend()
    return protocol.table_and_plot("degradation", detector, rows, figure)
