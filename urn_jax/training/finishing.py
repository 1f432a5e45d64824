"""What is fitted on the validation split once training is over: the mask's cut, and the score."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from urn_jax.core.images import Mask
from urn_jax.data.samples import Sample
from urn_jax.detector.calibration import calibrate
from urn_jax.detector.detector import Detector, Prediction
from urn_jax.detector.weights import Weights
from urn_jax.evaluation import scoring
from urn_jax.evaluation.metrics import Confusion

# The probabilities of logits from −2 to 2. The nearest to 0.5 come first, and so win a tie.
CUTS = (1 / (1 + np.exp(sorted(np.linspace(-2, 2, 17), key=abs)))).tolist()


def calibrated(weights: Weights, validation: Sequence[Sample]) -> Weights:
    """Fits the score, the threshold and, under `fit_masks`, each stage's cut of best pixel F1."""
    cuts = CUTS if weights.settings.fit_masks else CUTS[:1]

    def measure(found: Prediction, truth: Mask) -> tuple[float, list[float]]:
        planes = found.probability, found.coarse
        return found.logit, [Confusion.of(p > cut, truth).f1() for p in planes for cut in cuts]

    rows = scoring.measured(Detector(weights), validation, measure)
    logits, spliced = (
        np.array([row[0] for row in rows]),
        np.array([s.spliced for s in validation], bool),
    )
    calibration = calibrate(logits, spliced, [sample.group for sample in validation])
    # A pristine image has an F1 of 0 at every cut, so only the spliced ones count.
    final, coarse = np.reshape([row[1] for row in rows], (-1, 2, len(cuts))).sum(0).argmax(1)
    calibration = dataclasses.replace(calibration, mask_cut=cuts[final], coarse_cut=cuts[coarse])
    return dataclasses.replace(weights, calibration=calibration)
