"""Our default method: the host from the whole image, then donors from where the host differs."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from urn_jax.core.boxes import Box
from urn_jax.core.images import Mask, Pixels
from urn_jax.matching import difference
from urn_jax.matching.poses import Candidate, transformed
from urn_jax.matching.verification import Evidence, same_pose
from urn_jax.retrieval.index.index import Index
from urn_jax.retrieval.search import Match, Query, rank, search

_MAX_REGIONS = 4
_SMALLEST = 100


class Regions(NamedTuple):
    """What to query for donors, and how that is known."""

    parts: Sequence[Mask]
    basis: str


class Traced(NamedTuple):
    """Matches are best first. `copies` are the entries that differ from the query nowhere."""

    hosts: list[Match]
    donors: list[Match]
    copies: set[int]
    mask: Mask
    basis: str


def parts_of(mask: Mask) -> list[Mask]:
    """The largest connected parts. Each may have a donor of its own."""
    joined = cv2.dilate(mask.view(np.uint8), np.ones((7, 7), np.uint8))
    labels = cv2.connectedComponents(joined)[1] * mask
    areas = np.bincount(labels.ravel())[1:]
    largest = np.argsort(-areas)[:_MAX_REGIONS]
    return [
        labels == i + 1
        for i in largest
        if areas[i] >= min(max(_SMALLEST, areas.max() / 20), areas.max())
    ]


def _laid(index: Index, match: Match) -> tuple[Pixels, Evidence]:
    assert match.evidence
    return index.pixels(match.entry), match.evidence


def _frames(index: Index, match: Match, shape: tuple[int, ...]) -> float:
    """How much of a host a match is: the share of the query that its picture extends over."""
    source, evidence = _laid(index, match)
    flags = cv2.WARP_INVERSE_MAP | cv2.INTER_NEAREST
    ones = np.ones(source.shape[:2], np.uint8)
    return float(cv2.warpAffine(ones, evidence.matrix[:2], shape[1::-1], flags=flags).mean())


def _is_congruent(index: Index, match: Match, shape: tuple[int, ...]) -> bool:
    """Whether the whole of a match lies on the whole query, corner on corner."""
    source, evidence = _laid(index, match)
    ours, theirs = (np.array([(0, 0), size[1::-1]]) - 0.5 for size in (shape, source.shape))
    return bool(np.abs(transformed(evidence.matrix, ours) - theirs).max() < 3)


def _hosts(index: Index, query: Query, region: Mask) -> list[Match]:
    border = np.ones_like(region)
    border[len(region) // 8 : -len(region) // 8, region.shape[1] // 8 : -region.shape[1] // 8] = 0

    def merit(match: Match) -> tuple[int, float]:
        """A large donor can explain more than the host, but seldom the frame around it."""
        if not match.evidence:
            return 0, 0
        if match.verified and _is_congruent(index, match, region.shape):
            return 2, match.score * float(match.evidence.agreeing[border].mean())
        agreeing = match.evidence.agreeing
        outer = 1 if query.is_blot else (agreeing[border].mean() + 0.01) / (agreeing.mean() + 0.01)
        reach = min(_frames(index, match, region.shape) / 0.85, 1)
        return match.verified and not query.is_blot, match.score * min(outer, 1) ** 2 * reach**3

    return sorted(search(index, query, region, thorough=query.is_blot), key=merit, reverse=True)


def _is_host(index: Index, match: Match, query: Query) -> bool:
    """Whether a match is sound enough to take a difference from."""
    if not match.evidence:
        return False
    # A blot's grain seldom survives JPEG, yet its bands can still align it.
    sound = match.verified or (
        query.is_blot and match.evidence.likeness > 1 and match.evidence.agreeing.any()
    )
    enough = query.is_blot or match.evidence.agreeing.mean() > 0.15
    return bool(sound and enough and _frames(index, match, query.pixels.shape) > 0.5)


def _donors(index: Index, query: Query, parts: Sequence[Mask], host: Match | None) -> list[Match]:
    def elsewhere(candidate: Candidate) -> bool:
        """The host, or another copy of it, can be a donor too, but not where it already lies."""
        if not (host and host.evidence and candidate.entry == host.entry):
            return True
        return not same_pose(candidate.matrix, host.evidence.matrix, candidate.inliers)

    best: dict[int, Match] = {}
    for part in parts:
        for match in search(index, query, part, allowed=elsewhere):
            other = best.get(match.entry)
            if other and other.evidence and match.evidence and other.verified and match.verified:
                match = max(match, other, key=lambda m: m.score)._replace(
                    score=match.score + other.score
                )
            if not other or rank(match) > rank(other):
                best[match.entry] = match
    return sorted(best.values(), key=rank, reverse=True)


def _lanes_of(changed: Mask) -> list[Mask]:
    """Two blots' backgrounds can be equal, so a difference shows only part of the pasted lanes."""
    parts = parts_of(changed)
    if not parts:
        return []
    box = Box.bounding(np.any(parts, 0))
    span = np.zeros_like(changed)
    span[
        np.s_[box.y0 : box.y1] if box.width > 0.8 * span.shape[1] else np.s_[:, box.x0 : box.x1]
    ] = True
    return [span] if span.mean() < 0.9 else parts


def _choose_host(
    index: Index, query: Query, matches: list[Match]
) -> tuple[Match | None, Mask, set[int]]:
    """The host, where the query differs from it, and the entries that are plain copies."""
    host, changed, copies = None, np.zeros(query.pixels.shape[:2], bool), set()
    for match in matches:
        if (match.verified or not host) and _is_host(index, match, query):
            differs = difference.spliced_region(query.pixels, _laid(index, match))
            if match.verified and not differs.any():
                copies.add(match.entry)
            # Lanes from one blot can outscore the host, which still explains more of the picture.
            elif not host and differs.mean() < (0.55 if query.is_blot or copies else 1):
                host, changed = match, differs
    return host, changed, copies


def _is_within(match: Match, mask: Mask) -> bool:
    return bool(match.evidence and match.verified and mask[match.evidence.agreeing].mean() > 0.5)


def _regions(
    index: Index, query: Query, host: Match | None, changed: Mask, parts: list[Match]
) -> Regions | None:
    """Where the host differs, or else where proven `parts` of other pictures lie."""
    if host:
        pasted = _lanes_of(changed) if query.is_blot else parts_of(changed)
        return Regions(pasted, "host" if host.verified else "likely_host")
    if parts:
        agreeing = np.any([_laid(index, match)[1].agreeing for match in parts], 0)
        return Regions(parts_of(agreeing), "donor")
    return None


def _spliced_mask(
    index: Index, query: Query, host: Match | None, donors: list[Match], regions: Regions
) -> Mask:
    known = [_laid(index, donor) for donor in donors if donor.verified]
    if host:
        return difference.spliced_region(query.pixels, _laid(index, host), known[:2])
    proven = [evidence.agreeing for _, evidence in known]
    return np.any([np.zeros(query.pixels.shape[:2], bool), *(proven or regions.parts[-1:])], 0)


def trace(index: Index, query: Query, mask: Mask | None, fallback: Callable[[], Regions]) -> Traced:
    """With no `mask` and no host in the index, `fallback` says where to look for donors."""
    everything = np.ones(query.pixels.shape[:2], bool)
    hosts = _hosts(index, query, everything if mask is None or mask.mean() > 0.98 else ~mask)
    host, changed, copies = _choose_host(index, query, hosts)
    query = query._replace(barred={*query.barred, *copies})
    if copies:  # They take all the votes, and may hide the host.
        rest = trace(index, query, mask, lambda: Regions([], "copy"))
        ranked = [match for match in hosts if match.entry in copies] + rest.hosts
        return rest._replace(hosts=ranked, copies=copies | rest.copies)

    # What is proven to be in the query, and yet is no host, is a donor.
    parts = [m for m in hosts if m.verified and not _is_host(index, m, query)]
    hosts = [m._replace(verified=False) if any(m is p for p in parts) else m for m in hosts]
    if mask is not None:
        regions = Regions(parts_of(mask), "given")
    else:
        regions = _regions(index, query, host, changed, parts) or fallback()
        hosts.sort(key=lambda match: match is not host)
    donors = _donors(index, query, regions.parts, host)
    if mask is None:
        if host and donors and donors[0].verified:
            fits = [_is_congruent(index, match, everything.shape) for match in (host, donors[0])]
            if fits == [False, True]:  # The first search found the donor, and the second the host.
                hosts, host, donors = [donors[0], *hosts[1:]], donors[0], [host, *donors[1:]]
        mask = _spliced_mask(index, query, host, donors, regions)
    hosts = [
        m._replace(verified=False) if m is not host and _is_within(m, mask) else m for m in hosts
    ]
    return Traced(hosts, donors, copies, mask, regions.basis)
