"""Our default method: the host from the whole image, then donors from where the host differs."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from urn_jax.core.boxes import Box
from urn_jax.core.images import Mask, Pixels
from urn_jax.matching import affine
from urn_jax.matching.difference import Difference
from urn_jax.matching.evidence import Evidence
from urn_jax.retrieval.candidates import Candidate, identical
from urn_jax.retrieval.index.reader import Index
from urn_jax.retrieval.search import Hit, Query, rank, search
from urn_jax.retrieval.strategies import parts_of

# In pixels: corners this close coincide, and a pose this close to the host's is the host's.
_ON_THE_CORNER, _ON_THE_HOST = 3, 4
# No better host is sought than one that lies corner on corner, with lanes of this `shape`.
_SURE_SHAPE = 3.5
# The border is the outer eighth on each side.
_BORDER = 8
# The share of the query that a host extends over: at least, and without losing merit.
_LEAST_REACH, _FULL_REACH = 0.5, 0.85
# A mask over this share of the query leaves nothing to find a host by.
_ALL = 0.98
# Each donor that sharpens the outline costs a difference.
_SHARPENING_DONORS = 2


class Regions(NamedTuple):
    """What to query for donors, and how that is known."""

    parts: Sequence[Mask]
    basis: str


class Traced(NamedTuple):
    """Hits are best first. `copies` are the entries that differ from the query nowhere."""

    hosts: list[Hit]
    donors: list[Hit]
    copies: set[int]
    mask: Mask
    basis: str


class _Host(NamedTuple):
    hit: Hit
    difference: Difference


def _laid(index: Index, hit: Hit) -> tuple[Pixels, Evidence]:
    assert hit.evidence
    return index.pixels(hit.entry), hit.evidence


def _reach(index: Index, hit: Hit, query: Query) -> float:
    """The share of the query that a hit's picture extends over."""
    source, evidence = _laid(index, hit)
    return float(affine.covered(source, evidence.matrix, Box.around(query.pixels)).mean())


def _is_congruent(index: Index, hit: Hit, query: Query) -> bool:
    """Whether the whole of a hit's picture lies on the whole query, corner on corner."""
    source, evidence = _laid(index, hit)
    ours, theirs = (np.array([(0, 0), p.shape[1::-1]]) - 0.5 for p in (query.pixels, source))
    return bool(np.abs(affine.transformed(evidence.matrix, ours) - theirs).max() < _ON_THE_CORNER)


def _identical(index: Index, query: Query) -> list[Hit]:
    """The entries with the query's very pixels, which need no other proof."""
    found = identical(index, query.pixels, query.barred)
    proofs = {entry: Evidence.of_identity(pose.matrix, query.pixels) for entry, pose in found}
    return [Hit(entry, query.strategy.score(e), True, e) for entry, e in proofs.items()]


def _hosts(index: Index, query: Query, region: Mask) -> list[Hit]:
    """Hits for a region, likeliest host first."""
    border, (height, width), strategy = np.ones_like(region), region.shape, query.strategy
    border[height // _BORDER : -height // _BORDER, width // _BORDER : -width // _BORDER] = False

    def merit(hit: Hit) -> tuple[int, float]:
        if not hit.evidence:
            return 0, 0
        agreeing = hit.evidence.agreeing
        if (hit.verified or strategy.may_host(hit.evidence)) and _is_congruent(index, hit, query):
            return 2, hit.score * float(agreeing[border].mean())
        framing = min((agreeing[border].mean() + 0.01) / (agreeing.mean() + 0.01), 1)
        reach = min(_reach(index, hit, query) / _FULL_REACH, 1)
        weight = framing**strategy.frame_power * reach**3
        return hit.verified and strategy.proof_first, hit.score * weight

    def is_plain(hit: Hit) -> bool:
        sure = hit.evidence and (hit.verified or hit.evidence.shape > _SURE_SHAPE)
        return bool(sure and _is_congruent(index, hit, query))

    hits = search(index, query, region, strategy.host_rounds, suffices=is_plain)
    return sorted(hits, key=merit, reverse=True)


def _is_host(index: Index, hit: Hit, query: Query) -> bool:
    """Whether a hit is sound enough to take a difference from."""
    return bool(
        hit.evidence
        and (hit.verified or query.strategy.may_host(hit.evidence))
        and hit.evidence.agreeing.mean() > query.strategy.host_agreement
        and _reach(index, hit, query) > _LEAST_REACH
    )


def _choose_host(index: Index, query: Query, hits: list[Hit]) -> tuple[_Host | None, set[int]]:
    """The host, and the entries that are plain copies of the query."""
    host, copies = None, set[int]()
    for hit in hits:
        if (hit.verified or not host) and _is_host(index, hit, query):
            difference = Difference(query.pixels, *_laid(index, hit))
            if hit.verified and not difference.region.any():
                copies.add(hit.entry)
            elif not host and difference.region.mean() < query.strategy.host_change:
                host = _Host(hit, difference)
    return host, copies


def _donors(index: Index, query: Query, parts: Sequence[Mask], host: _Host | None) -> list[Hit]:
    """Hits for all the parts, best first. One that is verified for several sums their scores."""

    def elsewhere(candidate: Candidate) -> bool:
        """The host can be a donor too, but not where it already lies."""
        if not (host and host.hit.evidence and candidate.entry == host.hit.entry):
            return True
        matrix, inliers, *_ = candidate.pose
        return affine.distance(matrix, host.hit.evidence.matrix, inliers) >= _ON_THE_HOST

    best: dict[int, Hit] = {}
    for part in parts:
        for hit in search(index, query, part, query.strategy.donor_rounds, elsewhere):
            other = best.get(hit.entry)
            if other and other.verified and hit.verified:
                hit = max(hit, other, key=rank)._replace(score=hit.score + other.score)
            if not other or rank(hit) > rank(other):
                best[hit.entry] = hit
    return sorted(best.values(), key=rank, reverse=True)


def _regions(index: Index, query: Query, host: _Host | None, parts: list[Hit]) -> Regions | None:
    """Where the host differs, or else where proven `parts` of other pictures lie."""
    if host:
        basis = "host" if host.hit.verified else "likely_host"
        return Regions(query.strategy.pasted(host.difference.region), basis)
    if parts:
        agreeing = np.any([_laid(index, hit)[1].agreeing for hit in parts], 0)
        return Regions(parts_of(agreeing), "donor")
    return None


def _spliced_mask(
    index: Index, query: Query, host: _Host | None, donors: list[Hit], regions: Regions
) -> Mask:
    """Where the host differs, or else where the donors agree, or else where they were sought."""
    known = [_laid(index, donor) for donor in donors if donor.verified]
    if host:
        return host.difference.sharpened(known[:_SHARPENING_DONORS])
    proven = [evidence.agreeing for _, evidence in known]
    return np.any([np.zeros(query.pixels.shape[:2], bool), *(proven or regions.parts[-1:])], 0)


def _are_swapped(index: Index, query: Query, host: Hit, donor: Hit) -> bool:
    """Whether the first search found the donor, and the second the host."""
    fits = (_is_congruent(index, hit, query) for hit in (host, donor))
    return donor.verified and list(fits) == [False, True]


def _is_within(hit: Hit, mask: Mask) -> bool:
    return bool(hit.evidence and hit.verified and mask[hit.evidence.agreeing].mean() > 0.5)


def trace(index: Index, query: Query, mask: Mask | None, fallback: Callable[[], Regions]) -> Traced:
    """With no `mask` and no host in the index, `fallback` says where to look for donors."""
    everything = np.ones(query.pixels.shape[:2], bool)
    hosts = _identical(index, query)
    host, copies = None, {hit.entry for hit in hosts}
    if not copies:
        hosts = _hosts(index, query, everything if mask is None or mask.mean() > _ALL else ~mask)
        host, copies = _choose_host(index, query, hosts)
    if copies:  # They take all the votes, and may hide the host.
        behind = query._replace(barred={*query.barred, *copies})
        rest = trace(index, behind, mask, lambda: Regions([], "copy"))
        ranked = [hit for hit in hosts if hit.entry in copies] + rest.hosts
        return rest._replace(hosts=ranked, copies=copies | rest.copies)

    # What is proven to be in the query, and yet is no host, is a donor.
    parts = {h.entry: h for h in hosts if h.verified and not (host and _is_host(index, h, query))}
    hosts = [hit._replace(verified=False) if hit.entry in parts else hit for hit in hosts]
    if mask is not None:
        regions = Regions(parts_of(mask), "given")
    else:
        regions = _regions(index, query, host, list(parts.values())) or fallback()
        hosts.sort(key=lambda hit: not (host and hit is host.hit))
    donors = _donors(index, query, regions.parts, host)
    if mask is None:
        if host and donors and _are_swapped(index, query, host.hit, donors[0]):
            hosts[0], donors[0] = donors[0], host.hit
            host = _Host(hosts[0], Difference(query.pixels, *_laid(index, hosts[0])))
        mask = _spliced_mask(index, query, host, donors, regions)
    rivals = {h.entry for h in hosts if _is_within(h, mask) and not (host and h is host.hit)}
    hosts = [hit._replace(verified=False) if hit.entry in rivals else hit for hit in hosts]
    return Traced(hosts, donors, copies, mask, regions.basis)
