"""The paper's retrieval: a bag of words with Hamming embedding, Zernike first and then SIFT."""

import functools
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from urn_jax.core.images import Mask, Pixels
from urn_jax.matching.descriptors import DESCRIPTORS
from urn_jax.retrieval.index.postings import hamming
from urn_jax.retrieval.index.reader import Index
from urn_jax.retrieval.index.vocabulary import BITS

# Table 1: up to each α, the ratio λ that the top two votes must reach.
_ALPHAS = (6.5, 11.5, 18.5, 30.5, 1000.5)
_LAMBDAS = (np.inf, 1.4, 1.25, 1.2, 1.15, 0.0)
# Eq. 12's threshold on the Hamming distance.
_RADIUS = 3 * BITS // 8
# As many as an indexed picture has keypoints.
_QUERY_DESCRIPTORS = 1500


class Ranking(NamedTuple):
    """Entries with a similarity above zero, best first, and the votes of each."""

    entries: np.ndarray
    similarities: np.ndarray
    votes: np.ndarray


def weight(distances: np.ndarray) -> np.ndarray:
    """Eq. 12."""
    return np.asarray(np.exp(-16 * (distances / BITS) ** 2) * (distances <= _RADIUS))


def self_matches(groups: np.ndarray, signatures: np.ndarray) -> np.ndarray:
    """Eq. 11 of a picture with itself, split by descriptor. Equal `groups` must be adjacent."""
    total, rows, gap = np.ones(len(groups)), np.arange(len(groups)), 0
    while len(rows):
        gap += 1
        rows = rows[rows + gap < len(groups)]
        rows = rows[groups[rows] == groups[rows + gap]]
        total[rows] += 2 * weight(hamming(signatures[rows], signatures[rows + gap]))
    return total


def is_unsure(first: float, second: float) -> bool:
    """Eq. 14, on the votes of the top two."""
    needed = _LAMBDAS[int(np.searchsorted(_ALPHAS, first))]
    return bool(needed == np.inf or first < needed * second)


class Retriever:
    """Ranks an index's entries for a region. It reads the whole index once for each descriptor."""

    def __init__(self, index: Index) -> None:
        self._index = index
        self._statistics = functools.cache(self._idf_and_norms)

    def _idf_and_norms(self, kind: str) -> tuple[np.ndarray, np.ndarray]:
        index, size = self._index, self._index.vocabularies[kind].size
        counts, norms, count = np.zeros(size), np.zeros(len(index.alive)), len(index.alive)
        for pass_ in ("count", "sum"):
            idf = np.log(len(index) / np.maximum(counts, 1))
            for first, postings in zip(index.firsts, index.postings[kind], strict=False):
                words = np.repeat(np.arange(size), np.diff(postings.starts))
                entries = first + postings.places["entry"]
                groups = words * count + entries
                if pass_ == "count":
                    distinct = (np.diff(groups, prepend=-1) != 0) & index.alive[entries]
                    counts += np.bincount(words[distinct], minlength=size)
                else:
                    own = idf[words] * self_matches(groups, postings.signatures)
                    norms += np.bincount(entries, own, count)
        return idf, norms

    def rank(
        self, kind: str, pixels: Pixels, region: Mask, barred: Collection[int] = ()
    ) -> Ranking:
        """Eq. 13, with the square roots that its denominator needs."""
        with self._index.reading():
            idf, norms = self._statistics(kind)
        vectors = DESCRIPTORS[kind](pixels, region, _QUERY_DESCRIPTORS).vectors
        words, signatures = (a[:, 0] for a in self._index.vocabularies[kind].encode(vectors))
        words, signatures = np.sort(words), signatures[np.argsort(words)]
        queries, entries, _, distances = self._index.near(kind, words, signatures, _RADIUS)
        allowed = ~np.isin(entries, list(barred))
        queries, entries, distances = queries[allowed], entries[allowed], distances[allowed]
        shared = np.bincount(entries, idf[words[queries]] * weight(distances), len(norms))
        own = (idf[words] * self_matches(words, signatures)).sum()
        similarities = shared / np.sqrt(own * norms + 1e-12)
        # Each descriptor votes for the entry that has its nearest signature.
        order = np.lexsort((distances, queries))
        nearest = order[np.diff(queries[order], prepend=-1) != 0]
        votes = np.bincount(entries[nearest], minlength=len(norms))
        ranked = np.argsort(-similarities, kind="stable")[: np.count_nonzero(similarities)]
        return Ranking(ranked, similarities[ranked], votes[ranked])

    def hybrid(self, pixels: Pixels, region: Mask, barred: Collection[int] = ()) -> Ranking:
        """Fig. 6: Zernike's ranking if it is sure of its top hit, and otherwise SIFT's."""
        first = self.rank("zernike", pixels, region, barred)
        if not is_unsure(*np.pad(first.votes, (0, 2))[:2]):
            return first
        second = self.rank("sift", pixels, region, barred)
        return second if len(second.entries) else first
