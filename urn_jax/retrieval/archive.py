"""Finds a manuscript's panels in an index of earlier work."""

import collections
import functools
import os
from collections.abc import Collection, Iterator

from urn_jax.documents.figures import file_digest, is_document
from urn_jax.matching import pairs
from urn_jax.matching.descriptors import VARIANTS
from urn_jax.matching.detail import grey_of
from urn_jax.matching.exhibits import Exhibit
from urn_jax.matching.lanes import runs_of
from urn_jax.matching.pairs import Match
from urn_jax.matching.poses import Pose
from urn_jax.matching.proposals import by_runs
from urn_jax.retrieval import candidates
from urn_jax.retrieval.candidates import Probe, View
from urn_jax.retrieval.index.reader import Index
from urn_jax.retrieval.index.sources import Fingerprint

_KEYPOINTS, _WORDS_EACH = 500, 3
# Entries that are matched for their keypoints, and for their lanes.
_BY_KEYPOINTS, _BY_LANES = 4, 8


class Archive:
    """The index proposes entries and poses, which are then judged as those within a run are."""

    def __init__(self, index: Index) -> None:
        self.index, self._own = index, functools.cache(self._own_entries)
        index.complete()

    def matches(self, exhibit: Exhibit, path: str) -> Iterator[tuple[int, Match]]:
        """The verified matches of a panel of the file at `path`, but for those in that file.

        Among the pictures of an archive, chance gives many that are merely alike.
        """
        index, barred = self.index, self._own(path)
        if not len(index):
            return
        twins = dict(candidates.identical(index, exhibit.pixels, barred))
        yield from ((entry, pairs.identical(exhibit, pose.matrix)) for entry, pose in twins.items())
        for entry, poses in self._nominees(exhibit, {*barred, *twins}).items():
            source = Exhibit(index.pixels(entry), exhibit.profile)
            found = pairs.tried(exhibit, source, poses)
            yield from ((entry, best) for best in found[:1] if best.verified)

    def _own_entries(self, path: str) -> set[int]:
        """Of a file itself and, if it is a manuscript, of any file with its bytes."""
        if not os.path.isfile(path):
            return set()
        source = Fingerprint(Fingerprint.stamp_of(path), file_digest(path))
        twins = self.index.paths_with(source.sha256) if is_document(path) else []
        entries = (entry for twin in twins for entry in self.index.entries_of(twin))
        return {*self.index.own_entries(path, source), *entries}

    def _nominees(self, exhibit: Exhibit, barred: Collection[int]) -> dict[int, list[Pose]]:
        """Entries, each with the poses that are worth trying."""
        index, runs = self.index, exhibit.description.runs
        poses: dict[int, list[Pose]] = collections.defaultdict(list)
        for entry in candidates.by_lanes(index, runs, barred, _BY_LANES):
            poses[entry] += by_runs(runs, runs_of(grey_of(index.pixels(entry))))
        if exhibit.region.any():
            probe = Probe.of("sift", exhibit.pixels, exhibit.region, View(), 1, _KEYPOINTS)
            probes = list(map(probe.variant, range(len(VARIANTS))))
            found, _ = candidates.look_up(index, probes, barred, _BY_KEYPOINTS, _WORDS_EACH)
            for entry, pose in found:
                if len(pose.inliers) >= exhibit.profile.fewest_points:
                    poses[entry].append(pose)
        return poses
