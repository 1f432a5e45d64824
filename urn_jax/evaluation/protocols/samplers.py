"""Every sampler on one trained run: the quality of each against its cost."""

import dataclasses
from collections.abc import Iterator, Sequence

from matplotlib.figure import Figure

from urn_jax.data.samples import Sample
from urn_jax.detector.detector import Detector
from urn_jax.detector.weights import Weights
from urn_jax.evaluation import protocol
from urn_jax.evaluation.protocols import uncertainty
from urn_jax.uncertainty import SAMPLERS
from urn_jax.uncertainty.network import ensemble_of, members

SAMPLE_COUNTS = (2, 5)

_SHOWN = {
    "f1": "Pixel F1",
    "auc": "Image AUC",
    "error_auroc": "Error AUROC of y_u",
    "deviation_auroc": "Error AUROC of the deviation",
}


def _variants(
    weights: Weights, others: Sequence[Weights], counts: Sequence[int]
) -> Iterator[Weights]:
    runs = [member for one in (weights, *others) for member in members(one.stage1)]
    own, rate = weights.settings.sampling.sampler, weights.settings.model.dropout_rate
    for sampler in [*SAMPLERS, own] if callable(own) else SAMPLERS:
        ensemble = sampler == "ensemble"
        for count in range(2, len(runs) + 1) if ensemble else counts:
            variant = uncertainty.with_samples(weights, count).changed(
                {"sampling.sampler": sampler}
            )
            stage1 = ensemble_of(runs[: count if ensemble else 1])
            if variant.settings.sampling.varies(rate):
                yield dataclasses.replace(variant, stage1=stage1)


def run(
    detector: Detector, samples: Sequence[Sample], options: protocol.Options
) -> protocol.Result:
    """Scores each sampler under the run's own stage 2. An ensemble adds other runs' stage 1s."""
    weights, others = detector.weights, [Weights.load(other) for other in options.ensemble]
    for other in others:
        weights.settings.check_trunk(other.name, other.settings)
    rows = []
    for variant in _variants(weights, others, options.counts or SAMPLE_COUNTS):
        near = uncertainty.assess(Detector(variant), samples).rows[-1]
        sampler = variant.settings.sampling.sampler
        rows.append(
            {
                "sampler": getattr(sampler, "__name__", sampler),
                "samples": near["samples"],
                "sampling_gflop": Detector(dataclasses.replace(variant, stage2=None)).gigaflops(),
                **{key: near[key] for key in ("gflop", *_SHOWN)},
            }
        )
    figure = Figure((14, 3.4), layout="constrained")
    for axes, (key, title) in zip(figure.subplots(1, 4), _SHOWN.items(), strict=True):
        for name in dict.fromkeys(row["sampler"] for row in rows):
            own = [(row["sampling_gflop"], row[key]) for row in rows if row["sampler"] == name]
            axes.plot(*zip(*own, strict=True), "o-", label=name)
        axes.set(title=title, xlabel="GFLOP of sampling", xlim=(0, None))
        low, high = axes.get_ylim()
        axes.set_ylim(low - 0.01, high + 0.01)  # Or the fourth decimal would fill the plot.
    figure.legend(handles=figure.axes[0].lines, loc="outside right upper")
    return protocol.table_and_plot("samplers", detector, rows, figure)
