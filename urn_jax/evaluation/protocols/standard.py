"""The standard protocol: the paper's Table 2 on the test split."""

import dataclasses
import json
from collections.abc import Sequence
from typing import Any

import numpy as np

from urn_jax.core import files
from urn_jax.core.images import encode_png
from urn_jax.data.samples import Sample
from urn_jax.detector.detector import Detector
from urn_jax.evaluation import metrics, pictures, protocol, scoring

OUTCOMES = "outcomes.json"

_HEADINGS = {
    "f1": "pixel F1",
    "mcc": "pixel MCC",
    "auc": "image AUC",
    "acc": "image acc.",
    "recall_at_2_percent": "found at 2%",
}


def run(
    detector: Detector, samples: Sequence[Sample], options: protocol.Options
) -> protocol.Result:
    """Gives `metrics.json`, `examples.png`, and each image's outcome."""
    scored = scoring.score(detector, samples)
    calibration = detector.weights.calibration
    spliced = np.array([sample.spliced for sample in samples])
    results = {
        **metrics.summarize(scored.final),
        **metrics.flag_rates(scored.final, calibration),
        "stage1": metrics.summarize(scored.stage1),
        "stages": 1 if detector.weights.stage2 is None else 2,
        "spliced": int(spliced.sum()),
        "pristine": int((~spliced).sum()),
        "calibrated": calibration.calibrated,
        "calibration": dataclasses.asdict(calibration),
        "weights": detector.weights.digest,
    }
    picture = pictures.examples(scoring.predictions(detector, pictures.spread(samples)))
    rows = [(s.name, s.group, *o) for s, o in zip(samples, scored.final, strict=True)]
    columns = ("image", "paper", "spliced", "logit", "tp fp fn tn")
    contents = {
        "examples.png": encode_png(picture),
        OUTCOMES: json.dumps({"columns": columns, "rows": rows}).encode(),
        "metrics.json": files.json_bytes(results),
    }
    return protocol.Result(_table(results, detector, options.split), contents)


def _table(results: dict[str, Any], detector: Detector, split: str) -> str:
    def shown(value: float | None, form: str = ".3f") -> str:
        return "undefined" if value is None else format(value, form)

    rows = {
        "stage 1": results["stage1"],
        **({"both stages": results} if results["stages"] == 2 else {}),
    }
    counts = f"{results['spliced']} spliced and {results['pristine']} pristine images"
    lines = [f"{split.capitalize()} split: {counts}"]
    lines.append(" " * 11 + "".join(f"{heading:>13}" for heading in _HEADINGS.values()))
    for name, row in rows.items():
        lines.append(f"{name:11}" + "".join(f"{shown(row[key]):>13}" for key in _HEADINGS))
    lines.append(
        f"Flagged: {shown(results['recall'], '.1%')} of spliced, "
        f"{shown(results['false_alarm_rate'], '.1%')} of pristine ({detector.weights.calibration})"
    )
    return "\n".join(lines)
