"""What is fitted on the validation split once training is over: the mask's cut, and the score."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np

from urn_jax.data.samples import Sample
from urn_jax.detector.calibration import calibrate
from urn_jax.detector.detector import Detector
from urn_jax.detector.weights import Weights
from urn_jax.evaluation import scoring
from urn_jax.evaluation.metrics import Confusion
from urn_jax.runtime import hosts

# The smallest first, so that it wins a tie.
_OFFSETS = sorted(np.linspace(-2, 2, 17).tolist(), key=abs)


def best_offset(detector: Detector, samples: Sequence[Sample]) -> float:
    """What to add to every logit, so that the cut at 0.5 gives the best pixel F1."""
    spliced = [sample for sample in samples if sample.spliced]
    cuts, totals = 1 / (1 + np.exp(_OFFSETS)), np.zeros(len(_OFFSETS))
    own = spliced[jax.process_index() :: jax.process_count()]
    for (_, truth), found in scoring.predictions(detector, own):
        totals += [Confusion.of(found.probability > cut, truth).f1() for cut in cuts]
    return float(_OFFSETS[np.sum(hosts.gather(totals.tolist()), 0).argmax()])


def shifted(weights: Weights, offset: float) -> Weights:
    """With `offset` added to the final logits, through the last stage's bias."""
    last = "stage1" if weights.stage2 is None else "stage2"
    offset /= 1 - (weights.config.sampling.blend if weights.stage2 else 0)

    def shift(path: Any, array: np.ndarray) -> np.ndarray:
        is_bias = jax.tree_util.keystr(path[-2:], simple=True, separator="/") == "head/bias"
        return array + np.float32(offset) if is_bias else array

    return dataclasses.replace(
        weights, **{last: jax.tree.map_with_path(shift, getattr(weights, last))}
    )


def finished(weights: Weights, validation: Sequence[Sample]) -> Weights:
    if weights.config.fit_masks:
        weights = shifted(weights, best_offset(Detector(weights), validation))
    outcomes = scoring.score(Detector(weights), validation).final
    groups = [sample.group for sample in validation]
    calibration = calibrate(*scoring.logits_and_labels(outcomes), groups)
    return dataclasses.replace(weights, calibration=calibration)
