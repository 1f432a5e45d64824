"""The sources of a region of a query: the index proposes, and `match` decides."""

import itertools
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from urn_jax.core.boxes import Box
from urn_jax.core.images import Mask, Pixels
from urn_jax.matching import affine, sliding
from urn_jax.matching.descriptors import WORKING_PIXELS
from urn_jax.matching.detail import grey_of
from urn_jax.matching.evidence import Evidence
from urn_jax.matching.lanes import runs_of
from urn_jax.matching.pairs import Exhibit, match
from urn_jax.matching.proposals import by_runs
from urn_jax.retrieval.candidates import Candidate, Probe, View, by_lanes, look_up
from urn_jax.retrieval.index.reader import Index
from urn_jax.retrieval.strategies import Round, Strategy, strategy_for

_PLAIN, _MIRRORED = View(), View(mirrored=True)
_UPSIDE_DOWN = (View(False, upside_down=True), View(True, upside_down=True))
# Source pixels to a query pixel. Keypoints find any scale; patches must be tried at each.
_SCALES = (1.2, 0.83, 1.44, 0.69, 1.73, 2.07, 0.58, 2.5)
# In pixels. A small region has few descriptors, so it gets a longer list of candidates. A large
# one is nearly always found by its keypoints alone. One under the third is enlarged for them.
_SMALL, _LARGE, _ENOUGH_FOR_KEYPOINTS = 2500, 40_000, 12_000
_CANDIDATES, _CANDIDATES_IF_SMALL = 24, 48
_KEYPOINTS = 500
# The pixels that one round may weigh, and what a candidate costs besides its area.
_WEIGHED_PIXELS, _OVERHEAD = 250_000, 6000
# Lanes slide along so many entries. The best placements of each window are kept, and some weighed.
_SLID_ALONG, _PLACEMENTS, _PLACEMENTS_WEIGHED = 200, 14, 20
# The entries that runs of lanes nominate, and the poses among them that are weighed.
_BY_LANES, _RUNS_WEIGHED = 12, 6
# A candidate is weighed if it has so many votes, or this share of the best one's.
_CONVINCING_VOTES, _OF_THE_BEST = 4, 0.2
# In pixels: two poses this close would be refined to the same one.
_SAME_POSE = 1.5


class Hit(NamedTuple):
    """`score` ranks hits. `evidence` is None if there was no time or reason to weigh any."""

    entry: int
    score: float
    verified: bool = False
    evidence: Evidence | None = None


class Query(NamedTuple):
    """A working copy, how to search for it, and the entries that it must not match."""

    pixels: Pixels
    strategy: Strategy
    barred: Collection[int] = ()


def rank(hit: Hit) -> tuple[bool, float]:
    return hit.verified, hit.score


class _Proposer:
    """Each round gives candidates, best first, and how many of them are worth weighing."""

    def __init__(self, index: Index, query: Query, region: Mask) -> None:
        self._index, self._query, self._region = index, query, region
        self._area, self._votes = int(region.sum()), np.zeros(len(index.alive))

    def __call__(self, name: Round) -> Iterator[tuple[list[Candidate], int]]:
        both = (_PLAIN, _MIRRORED)
        match name:
            case "upright" if self._area > _LARGE:
                yield self._look_up(self._keypoints([_PLAIN]), words_each=2)
                probes = self._keypoints([_MIRRORED]) + self._patches([_PLAIN], limit=600)
                yield self._look_up(probes, words_each=4)
            case "upright":
                probes = self._keypoints(both) + self._patches(both, limit=400)
                yield self._look_up(probes, words_each=6)
            case "upside down":
                probes = self._keypoints(_UPSIDE_DOWN) + self._patches(_UPSIDE_DOWN, limit=200)
                yield self._look_up(probes, words_each=4)
            case "rescaled":
                probes = self._patches(both, limit=200, scales=_SCALES)
                yield self._look_up(probes, words_each=4 if self._area > _SMALL else 12)
            case "lanes":
                yield self._by_lanes(), _RUNS_WEIGHED
            case "sliding":
                yield self._slid(), _PLACEMENTS_WEIGHED

    def _keypoints(self, views: Sequence[View]) -> list[Probe]:
        zoom = float(np.clip((_ENOUGH_FOR_KEYPOINTS / self._area) ** 0.5, 1, 2))
        pixels, region = self._query.pixels, self._region
        return [Probe.of("sift", pixels, region, view, zoom, _KEYPOINTS) for view in views]

    def _patches(
        self, views: Sequence[View], limit: int, scales: Sequence[float] = (1.0,)
    ) -> list[Probe]:
        sensible = [scale for scale in scales if self._area * scale**2 < 2 * WORKING_PIXELS]
        return [
            Probe.of("patches", self._query.pixels, self._region, view, scale, limit)
            for view, scale in itertools.product(views, sensible)
        ]

    def _look_up(self, probes: list[Probe], words_each: int) -> tuple[list[Candidate], int]:
        count = _CANDIDATES if self._area > _SMALL else _CANDIDATES_IF_SMALL
        found, tally = look_up(self._index, probes, self._query.barred, count, words_each)
        self._votes += tally
        affordable = _WEIGHED_PIXELS / (self._area + _OVERHEAD)
        return found, int(np.clip(affordable, *self._query.strategy.weighed))

    def _by_lanes(self) -> list[Candidate]:
        """From the entries whose runs of lanes are most like the region's."""
        box, found = Box.bounding(self._region), []
        runs = runs_of(grey_of(box.of(self._query.pixels)))
        runs = runs._replace(frames=affine.shift(box.x0, box.y0) @ runs.frames)
        for entry in by_lanes(self._index, runs, self._query.barred, _BY_LANES):
            theirs = runs_of(grey_of(self._index.pixels(entry)))
            found += [Candidate(entry, pose) for pose in itertools.islice(by_runs(runs, theirs), 1)]
        return sorted(found, key=lambda candidate: -candidate.pose.votes)

    def _slid(self) -> list[Candidate]:
        """Along the entries that had most votes in the rounds before."""
        index, query = self._index, self._query
        open_ = index.alive & ~np.isin(np.arange(len(index.alive)), list(query.barred))
        ranked = np.flatnonzero(open_)[np.argsort(-self._votes[open_], kind="stable")]
        entries = ranked[:_SLID_ALONG].tolist()
        sources = [index.pixels(entry) for entry in entries]
        placed = sliding.slide(query.pixels, self._region, sources, _PLACEMENTS)
        return [Candidate(entries[number], pose) for number, pose in placed]


def _repeats(a: Candidate, b: Candidate) -> bool:
    return (
        a.entry == b.entry
        and affine.distance(a.pose.matrix, b.pose.matrix, a.pose.inliers) < _SAME_POSE
    )


def _unweighed(candidate: Candidate) -> Hit:
    """In the order of their votes, and below any that has evidence."""
    return Hit(candidate.entry, 1e-3 * candidate.pose.votes / (1 + candidate.pose.votes))


def _weighed(index: Index, query: Query, exhibit: Exhibit, candidate: Candidate) -> Hit:
    source = index.pixels(candidate.entry)
    (found,) = match(exhibit, Exhibit(source, exhibit.profile), [candidate.pose])
    theirs = strategy_for(source) if found.verified else query.strategy
    verified = found.verified and (
        not theirs.binding or theirs.profile.between.proves(found.evidence)
    )
    score = float(_unweighed(candidate).score + query.strategy.score(found.evidence))
    return Hit(candidate.entry, score, verified, found.evidence)


def search(
    index: Index,
    query: Query,
    region: Mask,
    rounds: Sequence[Round],
    allowed: Callable[[Candidate], bool] = lambda candidate: True,
) -> list[Hit]:
    """The best hit in each candidate entry, best first."""
    exhibit = Exhibit(query.pixels, query.strategy.profile, region)
    found, tried = dict[int, Hit](), list[Candidate]()
    proposals = itertools.chain.from_iterable(map(_Proposer(index, query, region), rounds))
    for proposed, budget in proposals:
        candidates = list(filter(allowed, proposed))
        for candidate in (c for c in candidates if not any(_repeats(c, t) for t in tried)):
            hit, least = _unweighed(candidate), _OF_THE_BEST * candidates[0].pose.votes
            if budget and candidate.pose.votes > min(least, _CONVINCING_VOTES):
                hit, budget = _weighed(index, query, exhibit, candidate), budget - 1
                tried.append(candidate)
                assert hit.evidence
                refined = candidate.pose._replace(matrix=hit.evidence.matrix)
                if not allowed(Candidate(candidate.entry, refined)):
                    continue
            found[hit.entry] = max(found.get(hit.entry, hit), hit, key=rank)
        proofs = [hit.evidence for hit in found.values() if hit.verified and hit.evidence]
        if any(proof.agreeing.sum() > query.strategy.explained * region.sum() for proof in proofs):
            break
    return sorted(found.values(), key=rank, reverse=True)
