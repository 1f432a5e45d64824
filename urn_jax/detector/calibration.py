"""From a network's image logit to a score in [0, 1] and a flag, at a known false-alarm rate."""

import dataclasses
import math
from collections.abc import Sequence

import numpy as np

FALSE_ALARM_RATE = 0.02
# With n pristine images, a new one beats the highest of them with probability 1 / (n + 1).
MIN_PRISTINE = math.ceil(1 / FALSE_ALARM_RATE) - 1
_MAX_FOLDS = 20


@dataclasses.dataclass(frozen=True)
class Calibration:
    """score = sigmoid(slope × logit + intercept), flagged above `threshold`.

    Attributes:
        false_alarm_rate: The share of pristine images from new papers that the threshold should
            flag, at most. None if that is unknown.
        cross_validated_rate: Share of pristine images flagged when their own paper had no say in
            the threshold.
        pristine: Pristine validation images behind it.
        groups: Papers that they came from, or images where papers are unknown.
        mask_cut: The probability above which a pixel is part of a junction.
        coarse_cut: The same for stage 1 alone, so that it is compared with stage 2 at its best.
    """

    slope: float = 1.0
    intercept: float = 0.0
    threshold: float = 0.5
    false_alarm_rate: float | None = None
    cross_validated_rate: float | None = None
    pristine: int = 0
    groups: int = 0
    mask_cut: float = 0.5
    coarse_cut: float = 0.5

    @property
    def calibrated(self) -> bool:
        return self.false_alarm_rate is not None

    def score(self, logit: float) -> float:
        """The probability of a splice, were half of all panels spliced."""
        return float(np.exp(-np.logaddexp(0, -(self.slope * logit + self.intercept))))

    def voided(self) -> "Calibration":
        """The same score and threshold, for a network that they were not fitted to."""
        return dataclasses.replace(self, false_alarm_rate=None, cross_validated_rate=None)

    def as_shown(self) -> "Calibration":
        """Claims no lower false-alarm rate than cross-validation showed, and none without that."""
        if self.false_alarm_rate is None or self.cross_validated_rate is None:
            return self.voided()
        rate = max(self.false_alarm_rate, self.cross_validated_rate)
        return dataclasses.replace(self, false_alarm_rate=rate)

    def __str__(self) -> str:
        images = f"{self.pristine:,} held-out pristine images"
        if self.false_alarm_rate is None:
            basis = f"uncalibrated: {self._why_uncalibrated()}"
        elif self.false_alarm_rate > FALSE_ALARM_RATE:
            basis = (
                f"which gave {self.false_alarm_rate:.1%} false alarms on {images}: their "
                f"{self.groups} papers differ too much to reach the aim"
            )
        else:
            basis = f"set for {self.false_alarm_rate:.0%} false alarms on {images}"
        return f"threshold {self.threshold:.3f}, {basis}"

    def _why_uncalibrated(self) -> str:
        if self.pristine < MIN_PRISTINE:
            return f"validation had {self.pristine} pristine images, and {MIN_PRISTINE} are needed"
        if self.groups == 1:
            return "all pristine validation images came from one paper, and two are needed"
        return "it was set for other sampling settings"


def cut_at(pristine: np.ndarray, rate: float) -> float:
    """The value that a new pristine score exceeds with probability `rate` at most, if any does."""
    rank = math.ceil((len(pristine) + 1) * (1 - rate) - 1e-9)
    return float(np.sort(pristine)[min(rank, len(pristine)) - 1])


def _held_out_rate(logits: np.ndarray, folds: np.ndarray, rate: float) -> float:
    flagged = [
        logits[folds == fold] > cut_at(logits[folds != fold], rate) for fold in np.unique(folds)
    ]
    return float(np.concatenate(flagged).mean())


def calibrate(logits: np.ndarray, spliced: np.ndarray, groups: Sequence[str]) -> Calibration:
    """Fits the score (Platt scaling) and the threshold on validation images.

    Panels of one paper are alike, so a plain quantile flags more than it promises on new papers.
    The quantile is raised until the promise holds across folds that keep each paper whole. If even
    the highest logit does not get there, the rate that it does give is the one that is stated.
    """
    from sklearn.linear_model import LogisticRegression

    pristine = logits[~spliced]
    if len(pristine) < MIN_PRISTINE:
        return Calibration(pristine=len(pristine))
    names, group = np.unique(np.asarray(groups)[~spliced], return_inverse=True)
    rate, held_out = FALSE_ALARM_RATE, None
    if len(names) > 1:
        for rate in np.linspace(FALSE_ALARM_RATE, 0, 21):
            held_out = _held_out_rate(pristine, group % _MAX_FOLDS, rate)
            if held_out <= FALSE_ALARM_RATE:
                break
    fitted = Calibration()
    if spliced.any():
        fit = LogisticRegression(class_weight="balanced").fit(logits[:, None], spliced)
        if fit.coef_.item() > 0:  # A network no better than chance must not have its order turned.
            fitted = Calibration(fit.coef_.item(), fit.intercept_.item())
    return dataclasses.replace(
        fitted,
        threshold=fitted.score(cut_at(pristine, rate)),
        false_alarm_rate=FALSE_ALARM_RATE,
        cross_validated_rate=held_out,
        pristine=len(pristine),
        groups=len(names),
    ).as_shown()
