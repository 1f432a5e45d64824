"""Several runs in one table."""

import csv
import io
import json
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from etils import epath

from urn_jax.config import record
from urn_jax.core.errors import InputError
from urn_jax.core.files import spreadsheet_safe
from urn_jax.evaluation import bootstrap, metrics
from urn_jax.evaluation.protocol import PAPER_METRICS, Row, markdown
from urn_jax.evaluation.protocols.standard import OUTCOMES

# The paper's Tables 2 and 4, by test set and the other sets that were trained on.
QUOTED = {
    ("biofors",): (30.3, 30.4, 87.8, 75.0),
    ("rsiid",): (81.4, 81.4, 99.3, 94.9),
    ("scisp_c",): (38.5, 39.3, 85.9, 75.0),
    ("scisp_h",): (38.9, 38.9, 78.0, 68.7),
    ("scisp_h", "biofors", "scisp_c"): (15.1, 14.6, 59.4, 55.8),
    ("biofors", "scisp_c", "scisp_h"): (25.8, 26.8, 82.9, 77.8),
    ("scisp_c", "biofors", "scisp_h"): (23.4, 24.0, 80.9, 75.0),
}
_BY_SEED = ("seed", "stage2.stage1_from", "stage2.ensemble")
_SEED_FOLDER = re.compile(r"[/_-]?seed\d+$")
_METRICS = (*PAPER_METRICS, "recall_at_2_percent")
_CHANGES = ("f1", "auc", "recall_at_2_percent")


class EvaluatedRun(NamedTuple):
    """A run's settings by dotted key, and its outcome on each test image."""

    path: epath.Path
    config: Mapping[str, Any]
    images: list[str]
    papers: list[str]
    outcomes: list[metrics.Outcome]


def read_runs(paths: Sequence[str]) -> list[EvaluatedRun]:
    """Reads work directories, or sweeps' folders of them. A sweep's full model comes first."""
    runs: dict[epath.Path, EvaluatedRun] = {}
    for path in map(epath.Path, paths):
        patterns = (OUTCOMES, f"*/{OUTCOMES}", f"*/*/{OUTCOMES}")
        found = next(filter(None, (sorted(path.glob(pattern)) for pattern in patterns)), None)
        if not found:
            raise InputError(f"{path}: holds no finished run")
        for file in sorted(found, key=lambda file: file.parent.parent.name != "full"):
            try:
                stored = json.loads(file.read_text())
                names, papers, spliced, logits, counts = zip(*stored["rows"], strict=True)
                if "panel" in stored["columns"]:
                    papers = tuple(map(_paper_of, names, papers))
                outcomes = list(
                    map(metrics.Outcome, spliced, logits, map(metrics.Confusion._make, counts))
                )
            except (ValueError, KeyError, TypeError) as error:
                raise InputError(f"{file}: is damaged; `urn evaluate` writes it again") from error
            config = record.read(file.parent).values
            run = EvaluatedRun(file.parent, config, list(names), list(papers), outcomes)
            runs.setdefault(file.resolve(), run)
    return list(runs.values())


def _paper_of(image: str, panel: str) -> str:
    """Up to 0.2.0, outcomes named PAPER/PANEL where that was known, and else the image again."""
    return panel if panel == image else panel.rpartition("/")[0] or panel


def _figures(runs: Sequence[EvaluatedRun], rows: Sequence[int] | np.ndarray) -> np.ndarray:
    """The metrics on some test images, in percent, with a row for each run."""
    summaries = (metrics.summarize([run.outcomes[i] for i in rows]) for run in runs)
    return 100 * np.array([[summary[key] for key in _METRICS] for summary in summaries], float)


def compare(runs: Sequence[EvaluatedRun]) -> list[Row]:
    """The rows of the table. Runs that differ only by seed make one row.

    A row's change is from the first row, and from its runs of the same seeds if it has them.
    """
    alike: dict[str, list[EvaluatedRun]] = {}
    for run in runs:
        shared = {k: v for k, v in run.config.items() if k not in _BY_SEED}
        shared["init_from"] = _SEED_FOLDER.sub("", shared.get("init_from", ""))
        alike.setdefault(repr(shared), []).append(run)
    groups, rows = list(alike.values()), []
    base = groups[0]
    draws = list(bootstrap.resamples(base[0].papers))
    baseline = _figures(base, range(len(base[0].images)))
    resampled = np.array([_figures(base, draw) for draw in draws if groups[1:]])
    seeds = [run.config["seed"] for run in base]
    for group in groups:
        name = _SEED_FOLDER.sub("", str(group[0].path))
        figures = _figures(group, range(len(group[0].images)))
        row: Row = {"run": name, "seeds": len(group)}
        for key, values in zip(_METRICS, figures.T, strict=True):
            spread = f" ± {values.std(ddof=1):.1f}" if len(values) > 1 else ""
            row[key] = None if np.isnan(values).any() else f"{values.mean():.1f}{spread}"
        if group is not base and all(run.images == base[0].images for run in group):
            own = {run.config["seed"] for run in group}
            paired = np.isin(seeds, list(own if own <= set(seeds) else seeds))
            ours = np.array([_figures(group, draw).mean(0) for draw in draws])
            gaps = ours - resampled[:, paired].mean(1)
            means = figures.mean(0) - baseline[paired].mean(0)
            for i, key in enumerate(_METRICS):
                if key in _CHANGES and row[key]:
                    row[f"{key} change, 95%"] = _change(means[i], gaps[:, i], base[0].papers)
        rows.append(row)
    for sets in dict.fromkeys(_sets(run.config) for run in runs):
        if sets in QUOTED:
            quoted = dict(zip(PAPER_METRICS, map(str, QUOTED[sets]), strict=True))
            trained = f"{' + '.join(sets[1:])} to " if sets[1:] else ""
            rows.append({"run": f"paper, {trained}{sets[0]} (quoted)", **quoted})
    return rows


def _change(mean: float, resampled: np.ndarray, papers: Sequence[str]) -> str:
    if len(set(papers)) == 1:
        return f"{mean:+z.1f} (one paper, so no interval)"
    low, high = bootstrap.interval(resampled)
    return f"{mean:+z.1f} ({low:+z.1f} to {high:+z.1f})"


def _sets(config: Mapping[str, Any]) -> tuple[str, ...]:
    return config["data.name"], *sorted(
        entry.partition(":")[0] for entry in config["data.train_on"]
    )


def formatted(rows: Sequence[Row], form: str) -> str:
    if form in ("terminal", "markdown"):
        return markdown(rows)
    keys = list(dict.fromkeys(key for row in rows for key in row))
    cells = [keys, *([str(row.get(key) or "") for key in keys] for row in rows)]
    if form == "csv":
        csv.writer(text := io.StringIO()).writerows(map(spreadsheet_safe, line) for line in cells)
        return text.getvalue().rstrip()
    special = {"\\": r"\textbackslash{}", "~": r"\~{}", "^": r"\^{}", "±": r"$\pm$"}
    escapes = str.maketrans(special | {mark: f"\\{mark}" for mark in "&%$#_{}"})
    head, *body = (" & ".join(cell.translate(escapes) for cell in line) + r" \\" for line in cells)
    columns = "l" + "r" * (len(keys) - 1)
    return "\n".join([rf"\begin{{tabular}}{{{columns}}}", head, r"\hline", *body, r"\end{tabular}"])
