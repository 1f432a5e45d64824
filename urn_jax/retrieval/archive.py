"""Finds a manuscript's panels in an index of earlier work."""

import functools
import os
from collections.abc import Collection, Iterator

from urn_jax.documents.figures import file_digest, is_document
from urn_jax.matching.exhibits import Exhibit
from urn_jax.matching.pairs import Match, match
from urn_jax.retrieval import candidates
from urn_jax.retrieval.candidates import Probe, View
from urn_jax.retrieval.index.reader import Index
from urn_jax.retrieval.index.sources import Fingerprint

_KEYPOINTS, _WORDS_EACH = 500, 3
# Entries that are matched for their keypoints, if they have so many votes, and for their lanes.
_BY_KEYPOINTS, _FEWEST_VOTES, _BY_LANES = 4, 2, 8


class Archive:
    """The index only nominates. Each nominee is then matched as another panel of the run is."""

    def __init__(self, index: Index) -> None:
        self.index, self._own = index, functools.cache(self._own_entries)
        index.complete()

    def matches(self, exhibit: Exhibit, path: str) -> Iterator[tuple[int, Match]]:
        """The verified matches of a panel of the file at `path`, but for those in that file.

        Among the pictures of an archive, chance gives many that are merely alike.
        """
        for entry in dict.fromkeys(self._nominees(exhibit, self._own(path))):
            source = Exhibit(self.index.pixels(entry), exhibit.profile)
            yield from ((entry, found) for found in match(exhibit, source)[:1] if found.verified)

    def _own_entries(self, path: str) -> set[int]:
        """Of a file itself and, if it is a manuscript, of any file with its bytes."""
        if not os.path.isfile(path):
            return set()
        source = Fingerprint(Fingerprint.stamp_of(path), file_digest(path))
        twins = self.index.paths_with(source.sha256) if is_document(path) else []
        entries = (entry for twin in twins for entry in self.index.entries_of(twin))
        return {*self.index.own_entries(path, source), *entries}

    def _nominees(self, exhibit: Exhibit, barred: Collection[int]) -> Iterator[int]:
        index, pixels, region = self.index, exhibit.pixels, exhibit.region
        if not len(index):
            return
        yield from (each.entry for each in candidates.identical(index, pixels, barred))
        yield from candidates.by_lanes(index, exhibit.description.runs, barred, _BY_LANES)
        if region.any():
            views = (pixels, View()), (pixels, View(mirrored=True)), (255 - pixels, View())
            probes = [Probe.of("sift", p, region, view, 1, _KEYPOINTS) for p, view in views]
            found, _ = candidates.look_up(index, probes, barred, _BY_KEYPOINTS, _WORDS_EACH)
            yield from (each.entry for each in found if each.pose.votes >= _FEWEST_VOTES)
