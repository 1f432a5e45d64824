"""Looks a query's descriptors up in an index, and proposes entries with a pose in each."""

import itertools
from collections.abc import Collection, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from urn_jax.core.boxes import Box
from urn_jax.core.images import Mask, Pixels
from urn_jax.core.planes import scaled
from urn_jax.matching import affine, identity, lanes
from urn_jax.matching.descriptors import DESCRIPTORS, ORDERS, VARIANTS, Features, varied
from urn_jax.matching.poses import PointPairs, Pose, consensus, hough_votes
from urn_jax.retrieval.index.postings import points_of
from urn_jax.retrieval.index.reader import Index
from urn_jax.retrieval.index.vocabulary import BITS
from urn_jax.retrieval.pictures import compressed

# Signatures match within this Hamming distance, with a weight of exp(−(distance / 13)²).
_RADIUS, _FALLOFF = 20, 13
# The nearest that a descriptor votes for, and the nearest words that a run is sought in.
_NEIGHBOURS, _WORDS_FOR_A_RUN = 5, 8
# A word with more descriptors than this says little, and is slow to read.
_LONGEST_LIST = 1500
# A keypoint's own size and angle are rough. A patch is taken at a known scale, upright.
_SLACK = {"sift": 0.2, "patches": 0.1}
# Pixels around a region that its descriptors may look at.
_CONTEXT = 12
# A picture can be both the host and a donor.
_POSES_EACH = 2


class View(NamedTuple):
    """How a forger may have turned a source."""

    mirrored: bool = False
    upside_down: bool = False


class Probe(NamedTuple):
    """Descriptors of one view of the query. `to_view` maps query pixels to the view's."""

    kind: str
    features: Features
    to_view: np.ndarray
    inverted: bool = False

    @classmethod
    def of(
        cls, kind: str, pixels: Pixels, region: Mask, view: View, scale: float, limit: int
    ) -> "Probe":
        box = Box.bounding(region).grown(_CONTEXT, _CONTEXT) & Box.around(pixels)
        flip = np.s_[:: -1 if view.upside_down else 1, :: -1 if view.mirrored else 1]
        part = np.ascontiguousarray(scaled(box.of(pixels), scale)[flip])
        size, to_view = part.shape[1::-1], np.eye(3)
        inside = cv2.resize(box.of(region).view("u1")[flip], size, None, 0, 0, cv2.INTER_NEAREST)
        for axis, (flipped, length) in enumerate(zip(view, (box.width, box.height), strict=True)):
            zoom = size[axis] / length * (-1 if flipped else 1)
            shift = (size[axis] - 1 - zoom * (2 * box[axis] + length - 1)) / 2
            to_view[axis, [axis, 2]] = zoom, shift
        features = DESCRIPTORS[kind](part, None if inside.all() else inside > 0, limit)
        return cls(kind, features, to_view)

    def variant(self, number: int) -> "Probe":
        """SIFT's descriptors as `VARIANTS[number]` changes the view, without describing it."""
        (points, vectors), (mirrored, inverted) = self.features, VARIANTS[number]
        features = Features(varied(points, number), vectors[:, ORDERS[number]])
        to_view = np.diag([-1 if mirrored else 1, 1, 1]) @ self.to_view
        return Probe(self.kind, features, to_view, inverted)


class Candidate(NamedTuple):
    """An entry of the index, and how the query may lie on it."""

    entry: int
    pose: Pose


def _neighbours(
    index: Index, probe: Probe, barred: Collection[int], words_each: int
) -> tuple[np.ndarray, PointPairs]:
    """The few nearest indexed descriptors of each one in the probe, and their entries."""
    words, signatures = index.vocabularies[probe.kind].encode(probe.features.vectors, words_each)
    telling = np.sum([p.lengths(words) for p in index.postings[probe.kind]], 0) <= _LONGEST_LIST
    near = index.near(probe.kind, words[telling], signatures[telling], _RADIUS)
    owners = np.nonzero(telling)[0][near.queries]
    order = np.argsort(owners * BITS + near.distances, kind="stable")
    order = order[~np.isin(near.entries[order], list(barred))]
    order = order[np.arange(len(order)) - owners[order].searchsorted(owners[order]) < _NEIGHBOURS]
    owners, weights = owners[order], np.exp(-((near.distances[order] / _FALLOFF) ** 2))
    # A descriptor that resembles many is worth little for each.
    weights /= np.sqrt(0.1 + np.bincount(owners, weights))[owners]
    pairs = PointPairs.of(probe.features.points[owners], points_of(near.places[order]), weights)
    return near.entries[order], pairs


def look_up(
    index: Index, probes: Sequence[Probe], barred: Collection[int], count: int, words_each: int
) -> tuple[list[Candidate], np.ndarray]:
    """Poses in the `count` most consistent entries, best first, and the votes of all entries."""
    peaks, tally = [], np.zeros(len(index.alive))
    for probe in (probe for probe in probes if len(probe.features.points)):
        entries, pairs = _neighbours(index, probe, barred, words_each)
        tally += np.bincount(entries, pairs.weights, len(tally))
        if len(entries):
            votes = hough_votes(pairs, entries, pairs.ours.mean())
            order = np.argsort(-(votes + 1e-3 * pairs.weights))
            best = order[np.sort(np.unique(entries[order], return_index=True)[1])[:count]]
            peaks += [(votes[row], int(entries[row]), entries, pairs, probe) for row in best]
    found = []
    for _, entry, entries, pairs, probe in sorted(peaks, key=lambda peak: -peak[0])[:count]:
        poses = consensus(pairs.take(entries == entry), probe.to_view, _SLACK[probe.kind])
        for pose in itertools.islice(poses, _POSES_EACH):
            found.append(Candidate(entry, pose._replace(inverted=probe.inverted)))
    return sorted(found, key=lambda candidate: -candidate.pose.votes), tally


def identical(index: Index, pixels: Pixels, barred: Collection[int]) -> list[Candidate]:
    """The entries that store this very picture, in any of its eight orientations."""
    poses = {
        entry: Pose(matrix, affine.corners(Box.around(pixels)), 1)
        for view, matrix in reversed(list(identity.views(pixels)))
        for entry in index.storing(compressed(np.ascontiguousarray(view)))
    }
    return [Candidate(entry, pose) for entry, pose in poses.items() if entry not in barred]


def by_lanes(index: Index, runs: lanes.Runs, barred: Collection[int], count: int) -> list[int]:
    """The `count` entries whose runs of lanes are most like these, best first."""
    if not len(runs.lanes):
        return []
    vectors = lanes.flipped(runs.vectors).reshape(-1, runs.vectors.shape[1])
    words, signatures = index.vocabularies["lanes"].encode(vectors, _WORDS_FOR_A_RUN)
    near = index.near("lanes", words.ravel(), signatures.ravel(), _RADIUS)
    owners = near.queries // words.shape[1] % len(runs.lanes)
    weights = np.exp(-((near.distances / _FALLOFF) ** 2))
    # A run counts once for an entry, more if it is long, and less if it resembles many.
    order = np.argsort(-weights, kind="stable")
    order = order[np.unique((near.entries * len(runs.lanes) + owners)[order], return_index=True)[1]]
    entries, owners, weights = near.entries[order], owners[order], weights[order]
    weights *= np.sqrt(runs.lanes[owners] / (0.1 + np.bincount(owners, weights)[owners]))
    votes = np.bincount(entries, weights, len(index.alive))
    votes[list(barred)] = 0
    return [entry for entry in np.argsort(-votes, kind="stable")[:count].tolist() if votes[entry]]
