"""Runs a detector over a split, each image once, however many processes share the work."""

import collections
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np

from urn_jax.core.images import Mask, Pixels
from urn_jax.data.samples import Example, Sample
from urn_jax.detector.detector import Detector, Prediction
from urn_jax.evaluation.metrics import Confusion, Outcome
from urn_jax.runtime import hosts


class Outcomes(NamedTuple):
    """Each sample's outcome, in order, for stage 1 alone and for the final model."""

    stage1: list[Outcome]
    final: list[Outcome]


def predictions(
    detector: Detector, samples: Sequence[Sample]
) -> Iterator[tuple[Example, Prediction]]:
    pending: collections.deque[Example] = collections.deque()

    def images() -> Iterator[Pixels]:
        for sample in samples:
            pending.append(sample.load())
            yield pending[-1].image

    for prediction in detector.map(images()):
        yield pending.popleft(), prediction


def measured(
    detector: Detector, samples: Sequence[Sample], measure: Callable[[Prediction, Mask], Any]
) -> list[Any]:
    """`measure(prediction, true mask)` of each sample, in order, on every process.

    The processes share the samples out and exchange the results, which must be JSON-like.
    """
    processes = jax.process_count()
    own = predictions(detector, samples[jax.process_index() :: processes])
    shares = hosts.gather([measure(found, example.mask) for example, found in own])
    return [shares[i % processes][i // processes] for i in range(len(samples))]


def score(detector: Detector, samples: Sequence[Sample]) -> Outcomes:
    """Each stage's mask is taken at its own cut."""
    weights = detector.weights
    cut = weights.calibration.coarse_cut if weights.stage2 else weights.calibration.mask_cut

    def measure(found: Prediction, truth: Mask) -> Any:
        coarse = found.coarse_logit, Confusion.of(found.coarse > cut, truth)
        return coarse, (found.logit, Confusion.of(found.mask, truth))

    both = Outcomes([], [])
    for sample, row in zip(samples, measured(detector, samples, measure), strict=True):
        for outcomes, (logit, counts) in zip(both, row, strict=True):
            outcomes.append(Outcome(sample.spliced, logit, Confusion(*counts)))
    return both


def logits_and_labels(outcomes: Sequence[Outcome]) -> tuple[np.ndarray, np.ndarray]:
    return np.array([o.logit for o in outcomes]), np.array([o.spliced for o in outcomes], bool)
