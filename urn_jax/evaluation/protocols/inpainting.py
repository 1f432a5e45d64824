"""Table 3: the junction painted over, with a control that tells the splice from the paint."""

import functools
from collections.abc import Callable, Sequence
from pathlib import Path

import cv2
import numpy as np
from matplotlib.figure import Figure

from urn_jax.core.errors import InputError
from urn_jax.core.images import Mask, Pixels, encode_png, read_image
from urn_jax.data.samples import Example, Sample
from urn_jax.detector.detector import Detector
from urn_jax.evaluation import protocol, scoring

Inpaint = Callable[[Pixels, Mask, int], Pixels]
"""Takes an image, the region to hide, and the sample's number in its split."""


def _classical(flag: int, image: Pixels, region: Mask, number: int) -> Pixels:
    return np.asarray(cv2.inpaint(image, region.view(np.uint8), 3, flag))


BUILT_IN: dict[str, Inpaint] = {
    "telea": functools.partial(_classical, cv2.INPAINT_TELEA),
    "navier_stokes": functools.partial(_classical, cv2.INPAINT_NS),
}


def region_of(example: Example, number: int) -> Mask:
    """What to paint over: the junction, or in a pristine image a random 7-pixel band."""
    if example.mask.any():
        return example.mask
    rng, region = np.random.default_rng(number), np.zeros_like(example.mask)
    rows = region.swapaxes(0, int(rng.integers(2)))
    middle = round(rng.uniform(0.2, 0.8) * len(rows))
    rows[max(middle - 3, 0) : middle + 4] = True
    return region


def export(samples: Sequence[Sample], folder: Path) -> None:
    """Writes images and regions for another program to inpaint."""
    if folder.exists() and any(folder.iterdir()):
        raise InputError(f"{folder}: not empty")
    folder.mkdir(parents=True, exist_ok=True)
    for number, example in enumerate(sample.load() for sample in samples):
        (folder / f"{number:05d}.png").write_bytes(encode_png(example.image))
        (folder / f"{number:05d}_mask.png").write_bytes(encode_png(region_of(example, number)))


def from_folder(folder: Path) -> Inpaint:
    """An inpainter that reads images painted elsewhere, under the names that `export` gave."""

    def read(image: Pixels, region: Mask, number: int) -> Pixels:
        painted = read_image(path := folder / f"{number:05d}.png")
        if painted.shape != image.shape:
            raise InputError(
                f"{path}: is not {image.shape[1]}×{image.shape[0]}, as it was exported"
            )
        return painted

    return read


def _painted(inpaint: Inpaint, example: Example, number: int) -> Example:
    return example._replace(image=inpaint(example.image, region_of(example, number), number))


def run(
    detector: Detector, samples: Sequence[Sample], options: protocol.Options
) -> protocol.Result:
    """Scores the split with each inpainter, and again with the pristine images painted too.

    If AUC falls in that control row, the model was seeing the paint and not the splice.
    """
    plain = scoring.score(detector, samples).final
    rows = [{"inpainting": "none", **protocol.figures(detector, plain)}]
    others = {folder.name: from_folder(folder) for folder in options.inpainted}
    for name, inpaint in {**BUILT_IN, **others}.items():
        painted = protocol.outcomes_after(detector, samples, functools.partial(_painted, inpaint))
        spliced_only = [a if a.spliced else b for a, b in zip(painted, plain, strict=True)]
        rows.append({"inpainting": name, **protocol.figures(detector, spliced_only)})
        rows.append({"inpainting": f"{name}, control", **protocol.figures(detector, painted)})
    figure = Figure((9, 1 + 0.5 * len(rows)), layout="constrained")
    keys = ("f1", "auc", "false_alarm_rate")
    for axes, key in zip(figure.subplots(1, 3, sharey=True), keys, strict=True):
        values = np.array([row[key] for row in rows[::-1]], float)
        axes.bar_label(axes.barh([row["inpainting"] for row in rows[::-1]], values), fmt="%.2f")
        axes.set(xlabel=key, xlim=(0, 1.15))
    return protocol.table_and_plot("inpainting", detector, rows, figure)
