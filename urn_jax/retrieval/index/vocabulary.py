"""Visual words by k-means, and Hamming embedding within each word."""

import dataclasses
import functools
import math

import faiss
import numpy as np

# A signature is one machine word.
BITS = 64

# A signature has one bit for each direction, so more dimensions would not be told apart.
_MAX_DIMENSIONS = BITS
# Lists this short keep a look-up's cost level as the collection grows.
_DESCRIPTORS_TO_A_WORD = 16
# Four million words, whose table of starts takes 16 MB in each segment.
_MAX_HALF_BITS = 11


def half_bits(descriptors: int) -> int:
    """A vocabulary for so many descriptors has 4 ** half_bits words."""
    words = max(descriptors / _DESCRIPTORS_TO_A_WORD, 4)
    return min(round(math.log(words, 4)), _MAX_HALF_BITS)


@dataclasses.dataclass(frozen=True)
class Vocabulary:
    """A word is a pair of k-means centroids, one for each half of a descriptor.

    So a million words cost two thousand distances. A signature's bits say on which side of the
    word's centre a descriptor lies, along random directions.
    """

    mean: np.ndarray
    axes: np.ndarray
    centroids: np.ndarray
    directions: np.ndarray

    @classmethod
    def learn(cls, sample: np.ndarray, descriptors: int) -> "Vocabulary":
        """From a `sample` of a collection that has so many `descriptors` in all."""
        rng, count = np.random.default_rng(0), 1 << half_bits(descriptors)
        missing = rng.normal(0, 0.1, (max(count - len(sample), 0), sample.shape[1]))
        sample = np.vstack([sample, missing], dtype=np.float32)
        mean = sample.mean(0)
        # Principal axes, dealt out in turn, leave the halves balanced and uncorrelated.
        axes = np.linalg.eigh(np.cov(sample.T))[1][:, ::-1][:, :_MAX_DIMENSIONS]
        axes = np.hstack([axes[:, ::2], axes[:, 1::2]]).astype(np.float32)
        centroids = []
        for half in np.hsplit((sample - mean) @ axes, 2):
            options = {"min_points_per_centroid": 1, "max_points_per_centroid": 100}
            means = faiss.Kmeans(half.shape[1], count, niter=12, seed=0, **options)
            means.train(np.ascontiguousarray(half))
            centroids.append(np.asarray(means.centroids))
        directions = np.linalg.qr(rng.standard_normal((BITS, BITS)))[0][: axes.shape[1]]
        return cls(mean, axes, np.stack(centroids), directions.astype(np.float32))

    @property
    def size(self) -> int:
        return int(self.centroids.shape[1]) ** 2

    @functools.cached_property
    def _quantizer(self) -> faiss.MultiIndexQuantizer:
        _, count, half = self.centroids.shape
        quantizer = faiss.MultiIndexQuantizer(2 * half, 2, count.bit_length() - 1)
        faiss.copy_array_to_vector(self.centroids.ravel(), quantizer.pq.centroids)
        quantizer.is_trained, quantizer.ntotal = True, self.size
        return quantizer

    @functools.cached_property
    def _thresholds(self) -> np.ndarray:
        return np.asarray(self.centroids @ np.stack(np.vsplit(self.directions, 2)))

    def encode(self, vectors: np.ndarray, nearest: int = 1) -> tuple[np.ndarray, np.ndarray]:
        """Each vector's `nearest` words, and its signature in each. Both are (vectors, nearest)."""
        reduced = (vectors - self.mean) @ self.axes
        words = self._quantizer.search(reduced, min(nearest, self.centroids.shape[1]))[1]
        second, first = np.divmod(words, self.centroids.shape[1])
        centres = self._thresholds[0, first] + self._thresholds[1, second]
        bits = np.packbits((reduced @ self.directions)[:, None] > centres, -1)
        return words, bits.view("<u8")[..., 0]
