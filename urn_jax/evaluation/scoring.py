"""Runs a detector over a split, each image once, however many processes share the work."""

import collections
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import jax
import numpy as np

from urn_jax.core.images import Pixels
from urn_jax.data.samples import Example, Sample
from urn_jax.detector.detector import Detector, Prediction
from urn_jax.evaluation.metrics import Confusion, Outcome
from urn_jax.runtime import hosts


class Scored(NamedTuple):
    """Outcomes in the order of the samples, for stage 1 alone and for the final model."""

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


def score(detector: Detector, samples: Sequence[Sample]) -> Scored:
    rows, processes = [], jax.process_count()
    for (_, truth), found in predictions(detector, samples[jax.process_index() :: processes]):
        coarse = found.coarse_logit, Confusion.of(found.coarse > 0.5, truth)
        rows.append((coarse, (found.logit, Confusion.of(found.mask, truth))))
    shares = hosts.gather(rows)
    scored = Scored([], [])
    for i, sample in enumerate(samples):
        row = shares[i % processes][i // processes]
        for outcomes, (logit, counts) in zip(scored, row, strict=True):
            outcomes.append(Outcome(sample.spliced, logit, Confusion(*counts)))
    return scored


def logits_and_labels(outcomes: Sequence[Outcome]) -> tuple[np.ndarray, np.ndarray]:
    return np.array([o.logit for o in outcomes]), np.array([o.spliced for o in outcomes], bool)
