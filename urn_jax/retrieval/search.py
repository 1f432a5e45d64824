"""The sources of a region of a query: the index proposes, and `match` decides."""

import functools
import itertools
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from urn_jax.core.boxes import Box
from urn_jax.core.images import Mask, Pixels
from urn_jax.matching import affine, sliding, templates
from urn_jax.matching.descriptors import WORKING_PIXELS
from urn_jax.matching.detail import grey_of
from urn_jax.matching.evidence import Evidence
from urn_jax.matching.exhibits import Exhibit
from urn_jax.matching.lanes import runs_of
from urn_jax.matching.pairs import measured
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
# Lanes slide along so many entries. A window's best placements are fitted, and some weighed.
_SLID_ALONG, _PLACEMENTS, _PLACEMENTS_WEIGHED = 200, 120, 6
# The colours of a region under so many pixels are slid over so many entries, and some weighed.
_LARGEST_TEMPLATE, _SLID_OVER, _TEMPLATES_WEIGHED = 10_000, 1000, 16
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
                yield self._look_up([self._keypoints], words_each=2)
                probes = [self._keypoints.variant(1), *self._patches([_PLAIN], limit=600)]
                yield self._look_up(probes, words_each=4)
            case "upright":
                probes = [self._keypoints, self._keypoints.variant(1)]
                yield self._look_up(probes + self._patches(both, limit=400), words_each=6)
            case "reversed":
                probes = [self._keypoints.variant(2), self._keypoints.variant(3)]
                yield self._look_up(probes + self._patches(_UPSIDE_DOWN, limit=200), words_each=4)
            case "rescaled":
                probes = self._patches(both, limit=200, scales=_SCALES)
                yield self._look_up(probes, words_each=4 if self._area > _SMALL else 12)
            case "lanes":
                yield self._by_lanes(), _RUNS_WEIGHED
            case "sliding":
                yield self._slid(), _PLACEMENTS_WEIGHED
            case "templates" if self._area < _LARGEST_TEMPLATE:
                yield self._placed(), _TEMPLATES_WEIGHED

    @functools.cached_property
    def _keypoints(self) -> Probe:
        zoom = float(np.clip((_ENOUGH_FOR_KEYPOINTS / self._area) ** 0.5, 1, 2))
        return Probe.of("sift", self._query.pixels, self._region, _PLAIN, zoom, _KEYPOINTS)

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

    def _likeliest(self, count: int) -> list[int]:
        """The entries that had most votes in the rounds before."""
        open_ = self._index.alive.copy()
        open_[list(self._query.barred)] = False
        order = np.argsort(-self._votes[open_], kind="stable")
        return [int(entry) for entry in np.flatnonzero(open_)[order[:count]]]

    def _slid(self) -> list[Candidate]:
        entries = self._likeliest(_SLID_ALONG)
        sources = [self._index.pixels(entry) for entry in entries]
        placed = sliding.slide(self._query.pixels, self._region, sources, _PLACEMENTS)
        return [Candidate(entries[number], pose) for number, pose in placed]

    def _placed(self) -> list[Candidate]:
        thumbnails = {entry: self._index.thumbnail(entry) for entry in self._likeliest(_SLID_OVER)}
        placed = templates.place(self._query.pixels, self._region, thumbnails, self._index.pixels)
        return list(itertools.starmap(Candidate, placed))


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
    found = measured(exhibit, Exhibit(source, exhibit.profile), candidate.pose)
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
    suffices: Callable[[Hit], bool] = lambda hit: False,
) -> list[Hit]:
    """The best hit in each candidate entry, best first.

    No further round is run once a verified hit explains enough of the region, or any `suffices`.
    """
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
        if any(map(suffices, found.values())):
            break
    return sorted(found.values(), key=rank, reverse=True)
