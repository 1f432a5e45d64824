"""An inverted file: for each visual word, the descriptors that fall in it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from urn_jax.matching.descriptors import Features
from urn_jax.retrieval.index.vocabulary import Vocabulary

PLACE = np.dtype([("entry", "<u2"), ("x", "<u2"), ("y", "<u2"), ("size", "u1"), ("angle", "u1")])

# How finely `PLACE` keeps a position and a size.
_SUBPIXELS, _SIZES_TO_AN_OCTAVE = 16, 16


class Encoded(NamedTuple):
    """One picture's descriptors, as the index keeps them."""

    words: np.ndarray
    signatures: np.ndarray
    places: np.ndarray

    @classmethod
    def of(cls, features: Features, vocabulary: Vocabulary) -> "Encoded":
        words, signatures = vocabulary.encode(features.vectors)
        x, y, size, angle = features.points.T
        places = np.zeros(len(x), PLACE)
        places["x"], places["y"] = np.rint(x * _SUBPIXELS), np.rint(y * _SUBPIXELS)
        places["size"] = np.rint(np.log2(size) * _SIZES_TO_AN_OCTAVE)
        places["angle"] = np.rint(angle / (2 * np.pi) * 256) % 256
        return cls(words[:, 0].astype(np.int32), signatures[:, 0], places)


def points_of(places: np.ndarray) -> np.ndarray:
    """Rows of x, y, size and angle, as in `Features`."""
    x, y = places["x"] / _SUBPIXELS, places["y"] / _SUBPIXELS
    size, angle = 2 ** (places["size"] / _SIZES_TO_AN_OCTAVE), places["angle"] * (2 * np.pi / 256)
    return np.stack([x, y, size, angle], 1)


def hamming(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Eq. 10."""
    return np.asarray(np.bitwise_count(a ^ b))


class Postings(NamedTuple):
    """Word w has rows `starts[w]` to `starts[w + 1]` of the other two arrays, in entry order."""

    starts: np.ndarray
    signatures: np.ndarray
    places: np.ndarray

    @classmethod
    def of(cls, pictures: Sequence[Encoded], size: int) -> "Postings":
        words, signatures, places = map(np.concatenate, zip(*pictures, strict=True))
        places["entry"] = np.repeat(np.arange(len(pictures)), [len(p.words) for p in pictures])
        order = np.argsort(words, kind="stable")
        starts = np.concatenate([[0], np.bincount(words, minlength=size).cumsum()])
        return cls(starts.astype("<u4"), signatures[order], places[order])

    def lengths(self, words: np.ndarray) -> np.ndarray:
        return np.asarray(self.starts[words + 1] - self.starts[words], np.int64)

    def near(
        self, words: np.ndarray, signatures: np.ndarray, radius: int
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """All pairs in one word within a Hamming `radius`: query's number, place, distance."""
        lengths = self.lengths(words)
        ends = lengths.cumsum()
        rows = np.repeat(self.starts[words] - ends + lengths, lengths) + np.arange(lengths.sum())
        distances = hamming(self.signatures[rows], np.repeat(signatures, lengths))
        close = np.flatnonzero(distances <= radius)
        return ends.searchsorted(close, "right"), self.places[rows[close]], distances[close]
