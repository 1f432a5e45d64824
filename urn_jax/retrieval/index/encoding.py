"""From the pictures that an index stores to its vocabularies and their words."""

from collections.abc import Callable, Sequence

import numpy as np

from urn_jax.core.images import Pixels
from urn_jax.matching.descriptors import DESCRIPTORS
from urn_jax.retrieval.index.postings import Encoded
from urn_jax.retrieval.index.vocabulary import Vocabulary
from urn_jax.retrieval.pictures import decoded

# A vocabulary is learned on so many pictures, and the square root of the collection's size more.
_LEARNED_ON = 40


def learn(kind: str, stored: Sequence[Callable[[], bytes]], each: Callable = map) -> Vocabulary:
    """For one kind of descriptor, from a sample of the pictures. `each` maps a function."""
    count = min(len(stored), _LEARNED_ON + round(len(stored) ** 0.5))
    chosen = np.random.default_rng(0).choice(len(stored), count, replace=False)
    described = each(lambda number: DESCRIPTORS[kind](decoded(stored[number]())), chosen)
    sample = np.concatenate([features.vectors for features in described])
    return Vocabulary.learn(sample, len(sample) * len(stored) // count)


def encode(kind: str, pixels: Pixels, vocabulary: Vocabulary) -> Encoded:
    return Encoded.of(DESCRIPTORS[kind](pixels), vocabulary)
