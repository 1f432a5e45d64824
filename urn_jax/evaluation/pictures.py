"""What a model made of some examples, as one picture."""

from collections.abc import Iterable, Sequence

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from urn_jax.core.images import Pixels
from urn_jax.data.samples import Example, Sample
from urn_jax.detector.detector import Prediction

_COLUMNS = ("image", "truth", "coarse mask", "uncertainty (s.d., 0 to 0.25)", "refined mask")


def spread(samples: Sequence[Sample], spliced: int = 6, pristine: int = 2) -> list[Sample]:
    """Picks samples of each class at even steps through a split, whatever their results."""
    chosen: list[Sample] = []
    for label, count in ((True, spliced), (False, pristine)):
        members = [sample for sample in samples if sample.spliced == label]
        picks = np.linspace(0, len(members) - 1, min(count, len(members))).astype(int)
        chosen += [members[i] for i in picks]
    return chosen


def examples(rows: Iterable[tuple[Example, Prediction]]) -> Pixels:
    rows = list(rows)
    heights = [np.clip(np.divide(*example.mask.shape), 0.2, 1) for example, _ in rows]
    figure = Figure((13, 0.5 + 2.6 * sum(heights)), layout="constrained")
    grid = figure.subplots(len(rows), len(_COLUMNS), squeeze=False, height_ratios=heights)
    for axes, (example, found) in zip(grid, rows, strict=True):
        axes[0].imshow(example.image)
        for i, plane in ((1, example.mask), (2, found.coarse), (4, found.probability)):
            axes[i].imshow(plane, cmap="gray", vmin=0, vmax=1)
        axes[3].imshow(found.uncertainty, cmap="magma", vmin=0, vmax=0.25)
        for ax in axes:
            ax.set(xticks=[], yticks=[])
    for ax, title in zip(grid[0], _COLUMNS, strict=True):
        ax.set_title(title, fontsize=10)
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    return np.asarray(canvas.buffer_rgba())[..., :3]
