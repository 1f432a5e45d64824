"""The paper's four metrics, and what a screener needs beside them. Undefined figures are None."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from urn_jax.core.images import Mask
from urn_jax.detector.calibration import FALSE_ALARM_RATE, Calibration


class Confusion(NamedTuple):
    """Counts of one image's pixels, as Python integers, which cannot overflow."""

    tp: int
    fp: int
    fn: int
    tn: int

    @classmethod
    def of(cls, predicted: Mask, truth: Mask) -> "Confusion":
        tp, said, true = (int(np.count_nonzero(m)) for m in (predicted & truth, predicted, truth))
        return cls(tp, said - tp, true - tp, truth.size - said - true + tp)

    def f1(self) -> float:
        """Eq. 7: 2TP / (2TP + FP + FN)."""
        return 2 * self.tp / (2 * self.tp + self.fp + self.fn) if self.tp else 0.0

    def mcc(self) -> float:
        """Eq. 8: (TP·TN − FP·FN) / √((TP + FP)(TP + FN)(TN + FP)(TN + FN)), or 0 if undefined."""
        tp, fp, fn, tn = self
        return (tp * tn - fp * fn) / (math.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn)) or 1)

    def inverted(self) -> "Confusion":
        return Confusion(self.fn, self.tn, self.tp, self.fp)


class Outcome(NamedTuple):
    """What a model made of one image: its true label, its logit, and its pixels' counts."""

    spliced: bool
    logit: float
    pixels: Confusion


def auc(pristine: np.ndarray, spliced: np.ndarray) -> float:
    """The chance that a spliced image outscores a pristine one. Ties count half."""
    ordered = np.sort(pristine)
    ranks = ordered.searchsorted(spliced, "left") + ordered.searchsorted(spliced, "right")
    return float(ranks.mean() / (2 * len(pristine)))


def recall_at(pristine: np.ndarray, spliced: np.ndarray, rate: float) -> float:
    """Share of splices found at the lowest threshold that flags at most `rate` of the pristine."""
    return float((spliced > np.sort(pristine)[-1 - int(rate * len(pristine) + 1e-9)]).mean())


def _mean(values: Sequence[float]) -> float | None:
    return float(np.mean(values)) if values else None


def flag_rates(outcomes: Sequence[Outcome], calibration: Calibration) -> dict[str, float | None]:
    """The shares of spliced and of pristine images that are above the threshold."""
    pristine, spliced = (
        _mean(
            [calibration.score(o.logit) > calibration.threshold for o in outcomes if o.spliced == s]
        )
        for s in (False, True)
    )
    return {"recall": spliced, "false_alarm_rate": pristine}


def summarize(outcomes: Sequence[Outcome]) -> dict[str, float | None]:
    """The metrics of a split. F1 and MCC are means over spliced images; the rest use all images."""
    pixels = [o.pixels for o in outcomes if o.spliced]
    pristine, spliced = (np.array([o.logit for o in outcomes if o.spliced == s]) for s in (0, 1))
    both = len(pristine) and len(spliced)
    return {
        "f1": _mean([c.f1() for c in pixels]),
        "mcc": _mean([c.mcc() for c in pixels]),
        "auc": auc(pristine, spliced) if both else None,
        "acc": _mean([(o.logit > 0) == o.spliced for o in outcomes]),
        "f1_or_inverted": _mean([max(c.f1(), c.inverted().f1()) for c in pixels]),
        "recall_at_2_percent": recall_at(pristine, spliced, FALSE_ALARM_RATE) if both else None,
    }
