"""What every protocol takes and gives."""

import dataclasses
import io
import itertools
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from etils import epath
from matplotlib.figure import Figure

from urn_jax.core import files
from urn_jax.data import augmentation
from urn_jax.data.samples import Example, Sample
from urn_jax.detector.detector import Detector
from urn_jax.detector.weights import Weights
from urn_jax.evaluation import metrics, scoring
from urn_jax.runtime import hosts

Row = dict[str, Any]
PAPER_METRICS = ("f1", "mcc", "auc", "acc")

# Holds most published panels whole.
_WINDOW = (128, 384)


@dataclasses.dataclass(frozen=True)
class Options:
    """The flags of `urn evaluate`. Each protocol reads those that concern it.

    Attributes:
        counts: Numbers of samples to try. None leaves them to the protocol.
        ensemble: Further runs, whose stage 1s make ensembles with this one's.
        inpainted: Folders of images that another program has inpainted.
    """

    split: str = "test"
    layer: str | None = None
    counts: Sequence[int] | None = None
    ensemble: Sequence[str] = ()
    inpainted: Sequence[Path] = ()


class Result(NamedTuple):
    """The text to print, and the files to write, by name."""

    summary: str
    files: Mapping[str, bytes]

    def save(self, folder: epath.Path) -> None:
        if hosts.is_leader():
            for name, data in self.files.items():
                files.write_bytes(folder / name, data)


Protocol = Callable[[Detector, Sequence[Sample], Options], Result]


@dataclasses.dataclass(frozen=True)
class Changed:
    """A test sample after post-processing. `change` also gets its number, to seed any noise."""

    sample: Sample
    number: int
    change: Callable[[Example, int], Example]

    @property
    def name(self) -> str:
        return self.sample.name

    @property
    def group(self) -> str:
        return self.sample.group

    @property
    def spliced(self) -> bool:
        return self.sample.spliced

    def load(self) -> Example:
        return self.change(self.sample.load(), self.number)


def outcomes_after(
    detector: Detector, samples: Sequence[Sample], change: Callable[[Example, int], Example]
) -> list[metrics.Outcome]:
    return scoring.score(detector, [Changed(s, i, change) for i, s in enumerate(samples)]).final


def windowed(sample: Sample, weights: Weights) -> tuple[Example, Any, Any]:
    """A sample resized as the weights ask, or else cut to a window on its junction.

    With it come its pixels and its size as a padded batch of one, always of the same shape.
    """
    side, example = weights.settings.data.resize, sample.load()
    if side:
        example = augmentation.resize(example, side)
    else:
        example = augmentation.crop(example, _WINDOW, np.random.default_rng(0))
    height, width = example.mask.shape
    canvas = np.zeros((1, *((side, side) if side else _WINDOW), 3), np.uint8)
    canvas[0, :height, :width] = example.image
    return example, canvas, np.array([(height, width)])


def figures(
    detector: Detector, outcomes: Sequence[metrics.Outcome], keys: Sequence[str] = PAPER_METRICS
) -> Row:
    """The metrics named by `keys`, and the share of each class that the threshold flags."""
    summary = metrics.summarize(outcomes)
    flags = metrics.flag_rates(outcomes, detector.weights.calibration)
    return {**{key: summary[key] for key in keys}, **flags}


def markdown(rows: Sequence[Row]) -> str:
    """A table whose columns line up in a terminal too."""

    def shown(value: Any) -> str:
        return (
            "undefined" if value is None else f"{value:.3f}" if type(value) is float else str(value)
        )

    keys = list(dict.fromkeys(key for row in rows for key in row))
    cells = [keys, *([shown(row.get(key, "")) for key in keys] for row in rows)]
    widths = [max(len(line[i]) for line in cells) for i in range(len(keys))]
    cells.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in cells)


def table_and_plot(
    name: str, detector: Detector, rows: Sequence[Row], figure: Figure, **details: Any
) -> Result:
    """`name.md` has the rows, `name.png` the figure, and `name.json` the rows and the details.

    Rows whose first column is another begin a new table.
    """
    weights = detector.weights
    kinds = itertools.groupby(rows, lambda row: next(iter(row)))
    table = "\n\n".join(markdown(list(alike)) for _, alike in kinds)
    about = {"weights": weights.digest, "calibrated": weights.calibration.calibrated}
    figure.savefig(picture := io.BytesIO(), format="png")
    contents = {
        f"{name}.png": picture.getvalue(),
        f"{name}.md": f"{table}\n".encode(),
        f"{name}.json": files.json_bytes({**about, "rows": rows, **details}),
    }
    return Result(f"{table}\n({weights.calibration})", contents)
