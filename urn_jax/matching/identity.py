"""Pictures that are the very same pixels, perhaps mirrored or turned by a right angle."""

import hashlib
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from urn_jax.core.images import Pixels


def views(pixels: Pixels) -> Iterator[tuple[Pixels, np.ndarray]]:
    """A picture in its eight orientations, itself first, each with the map onto it."""
    for plane, swap in ((pixels, [0, 1, 2]), (pixels.swapaxes(0, 1), [1, 0, 2])):
        for x, y in ((1, 1), (-1, 1), (1, -1), (-1, -1)):
            matrix = np.diag([x, y, 1.0])
            matrix[:2, 2] = (x < 0) * (plane.shape[1] - 1), (y < 0) * (len(plane) - 1)
            yield plane[::y, ::x], matrix[:, swap]


class Identity(NamedTuple):
    """`digest` is the same in all eight orientations. `matrix` maps onto the one that it is of."""

    digest: bytes
    matrix: np.ndarray

    @classmethod
    def of(cls, pixels: Pixels) -> "Identity":
        # One row nearly always settles which orientation comes first, and saves seven hashes.
        keyed = [((v.shape, v[len(v) // 3].tobytes()), v, matrix) for v, matrix in views(pixels)]
        first = min(key for key, _, _ in keyed)
        hashed = (
            cls(hashlib.sha256(repr(view.shape).encode() + view.tobytes()).digest(), matrix)
            for key, view, matrix in keyed
            if key == first
        )
        return min(hashed, key=lambda identity: identity.digest)

    def onto(self, other: "Identity") -> np.ndarray:
        """The map from this picture to another with the same digest."""
        return np.asarray(np.linalg.inv(other.matrix) @ self.matrix)
