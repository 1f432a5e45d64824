"""Parts of a picture that recur in it, shifted or flipped, however small or faint they are.

The block around every pixel gets a key: the signs of its lowest cosine coefficients. Blocks with
equal keys vote for the shift between them (after Fridrich, Soukal and Lukáš, 2003).
"""

import cv2
import numpy as np

from urn_jax.core.images import Mask
from urn_jax.matching.lanes import FLIPS
from urn_jax.matching.poses import Pose

# Small enough for many to fit in one band, and large enough for 18 frequencies to survive JPEG.
_BLOCK = 10
_FREQUENCIES = [(u, v) for u in range(6) for v in range(6 - u) if u + v > 1]
_WAVES = cv2.dct(np.eye(_BLOCK, dtype=np.float32), flags=cv2.DCT_ROWS).T
# A block whose coefficients are under this many grey levels on average is blank.
_BLANK = 1.0
# A key that more blocks have is that of a plain edge or slope.
_COMMON = 12
# For each of `FLIPS`: the shifts that are tried, and the votes that chance seldom gives one.
_SHIFTS, _FEWEST_VOTES = (3, 1, 1, 1), (6, 14, 14, 14)
# In a large picture only some blocks seek a partner, which bounds the time.
_MOST_VOTERS = 40_000
# Of so many votes for a shift, those within so many pixels of the densest place say where it is.
_SAMPLE, _CLUSTER = 100, 12


def _keys(grey: np.ndarray, allowed: Mask) -> tuple[np.ndarray, np.ndarray]:
    """The keys of the blocks that hold something, in order, and the x and y of their centres."""
    keys, energy = np.zeros(grey.shape, np.int32), np.zeros_like(grey)
    for bit, (u, v) in enumerate(_FREQUENCIES):
        coefficient = cv2.sepFilter2D(grey, -1, _WAVES[u], _WAVES[v])
        keys |= (coefficient > 0).astype(np.int32) << bit
        energy += np.abs(coefficient)
    at = np.flatnonzero(allowed & (energy > _BLANK * len(_FREQUENCIES)))
    at = at[np.argsort(keys.ravel()[at], kind="stable")]
    return keys.ravel()[at], np.stack(np.divmod(at, grey.shape[1])[::-1], 1) - 0.5


def _densest(points: np.ndarray) -> np.ndarray:
    """A sample of the points, from around the place where they are densest."""
    points = points[np.lexsort(points.T)][:: 1 + len(points) // _SAMPLE]
    x, y = points.T
    near = np.maximum(np.abs(x[:, None] - x), np.abs(y[:, None] - y)) <= _CLUSTER
    return np.asarray(points[near[near.sum(1).argmax()]])


def by_blocks(grey: np.ndarray, allowed: Mask) -> list[Pose]:
    """The shifts that have most votes, for each flip."""
    keys, places = _keys(grey, allowed)
    sizes = np.bincount(keys, minlength=1 << len(_FREQUENCIES))
    starts, voters, found = sizes.cumsum() - sizes, np.flatnonzero(sizes[keys] <= _COMMON), []
    voters = voters[:: 1 + len(voters) // _MOST_VOTERS]
    for (x, y), count, fewest in zip(FLIPS, _SHIFTS, _FEWEST_VOTES, strict=True):
        odd = sum((x**u * y**v < 0) << bit for bit, (u, v) in enumerate(_FREQUENCIES))
        sought = keys[voters] ^ odd
        lengths = sizes[sought] * (sizes[sought] <= _COMMON)
        others = np.repeat(starts[sought] + lengths - lengths.cumsum(), lengths)
        ours, theirs = places[np.repeat(voters, lengths)], places[others + np.arange(len(others))]
        # Each pair once, and none whose blocks overlap.
        across, down = (theirs - ours).T
        apart = (across > _BLOCK) | ((np.abs(across) <= _BLOCK) & (down > _BLOCK))
        ours, shifts = ours[apart], theirs[apart] - ours[apart] * (x, y)
        cells = shifts @ (1, 4 * max(grey.shape))
        distinct, votes = np.unique(cells, return_counts=True)
        for best in np.argsort(-votes, kind="stable")[:count]:
            if votes[best] >= fewest:
                matrix, agreeing = np.diag([x, y, 1.0]), cells == distinct[best]
                matrix[:2, 2] = shifts[agreeing][0]
                found.append(Pose(matrix, _densest(ours[agreeing]), float(votes[best])))
    return found
