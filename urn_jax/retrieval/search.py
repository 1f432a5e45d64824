"""The sources of a region of a query: keypoints first, and dense patches where those fail."""

import itertools
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from urn_jax.core.boxes import Box
from urn_jax.core.images import Mask, Pixels
from urn_jax.core.planes import scaled
from urn_jax.matching import descriptors, lanes, poses
from urn_jax.matching.poses import Candidate, Probe
from urn_jax.matching.verification import Evidence, Verifier, same_pose
from urn_jax.panels.kinds import is_blot
from urn_jax.retrieval.index.index import Index

# Source pixels to a query pixel. Keypoints find any scale; patches must be tried at each.
_SCALES = (1.2, 0.83, 1.44, 0.69, 1.73, 2.07, 0.58, 2.5)
_SMALL = 2500
_SHORTLIST = 200
_GRAIN = 25
_CONVINCING_VOTES = 4


_Round = tuple[list[Candidate], int]
"""Candidates, best first, and how many of them are worth weighing."""


class View(NamedTuple):
    """How a forger may have turned a source."""

    mirrored: bool = False
    upside_down: bool = False


class Match(NamedTuple):
    """`score` ranks matches. `evidence` is None if there was no time or reason to weigh any."""

    entry: int
    score: float
    verified: bool = False
    evidence: Evidence | None = None


class Query(NamedTuple):
    """A working copy, and the entries that it must not match."""

    pixels: Pixels
    is_blot: bool
    barred: Collection[int] = ()


def is_verified(evidence: Evidence, points: int, blot: bool) -> bool:
    """Matched points must agree on a pose, and pixels under it. Blots must share their grain."""
    if blot:
        return points >= 3 and evidence.grain >= _GRAIN
    # Two specimens of one kind agree along stretches of their outlines, and loosely.
    convincing = evidence.share >= 0.3 or (evidence.shared >= 60 and evidence.fit >= 0.6)
    return points >= 3 and evidence.shared >= 12 and evidence.fit >= 0.25 and convincing


def _score(evidence: Evidence, blot: bool) -> float:
    if blot:  # Bands agree locally with those of any blot.
        return 10 * evidence.likeness + 0.1 * evidence.shared + max(evidence.grain, 0)
    return evidence.shared + evidence.likeness + 10 * evidence.closeness


def _probe(kind: str, pixels: Pixels, region: Mask, view: View, scale: float, limit: int) -> Probe:
    box = Box.bounding(region).grown(12, 12) & Box.around(pixels)
    flip = np.s_[:: -1 if view.upside_down else 1, :: -1 if view.mirrored else 1]
    part = scaled(box.of(pixels), scale)[flip]
    size = part.shape[1::-1]
    inside = cv2.resize(box.of(region).view("u1")[flip], size, interpolation=cv2.INTER_NEAREST) > 0
    to_view = np.eye(3)
    for axis, (flipped, length) in enumerate(zip(view, (box.width, box.height), strict=True)):
        zoom = size[axis] / length * (-1 if flipped else 1)
        to_view[axis, [axis, 2]] = zoom, (size[axis] - 1 - zoom * (2 * box[axis] + length - 1)) / 2
    part = np.ascontiguousarray(part)
    features = descriptors.DESCRIPTORS[kind](part, None if inside.all() else inside, limit)
    return Probe(kind, features, to_view)


def _rounds(index: Index, query: Query, region: Mask, thorough: bool) -> Iterator[_Round]:
    """Ever wider searches."""
    pixels, area = query.pixels, int(region.sum())
    plain, both = [View()], [View(), View(mirrored=True)]
    zoom, votes = float(np.clip((12_000 / area) ** 0.5, 1, 2)), np.zeros(len(index.alive))

    def keypoints(views: Sequence[View]) -> list[Probe]:
        return [_probe("sift", pixels, region, view, zoom, 500) for view in views]

    def dense(views: Sequence[View], scales: Sequence[float], limit: int) -> list[Probe]:
        sensible = [scale for scale in scales if area * scale**2 < 2 * descriptors.WORKING_PIXELS]
        pairs = itertools.product(views, sensible)
        return [_probe("patches", pixels, region, view, scale, limit) for view, scale in pairs]

    def look_up(probes: list[Probe], words_each: int) -> _Round:
        count = 24 if area > _SMALL else 48
        found, tally = poses.candidates(index, probes, query.barred, count, words_each)
        votes[:] += tally
        return found, 4 if query.is_blot else int(np.clip(250_000 / (area + 6000), 3, 30))

    if area > 40_000:
        yield look_up(keypoints(plain), 2)
        yield look_up(keypoints(both[1:]) + dense(plain, (1.0,), 600), 4)
    else:
        yield look_up(keypoints(both) + dense(both, (1.0,), 400), 6)
    if query.is_blot:
        turned = [View(mirrored, upside_down=True) for mirrored in (False, True)]
        yield look_up(keypoints(turned) + dense(turned, (1.0,), 200), 4)
        if thorough:
            open_ = index.alive & ~np.isin(np.arange(len(votes)), list(query.barred))
            ranked = np.flatnonzero(open_)[np.argsort(-votes[open_], kind="stable")]
            yield lanes.candidates(index, ranked[:_SHORTLIST].tolist(), pixels, region, 14), 20
    elif thorough:
        yield look_up(dense(both, _SCALES, 200), 4 if area > _SMALL else 12)


def search(
    index: Index,
    query: Query,
    region: Mask,
    *,
    allowed: Callable[[Candidate], bool] = lambda candidate: True,
    thorough: bool = True,
) -> list[Match]:
    """The best match in each candidate entry, best first."""
    verifier, found = Verifier(query.pixels, region), dict[int, Match]()
    tried: list[Candidate] = []
    for candidates, budget in _rounds(index, query, region, thorough):
        candidates = list(filter(allowed, candidates))
        for candidate in candidates:
            if any(_repeats(candidate, other) for other in tried):
                continue
            match = Match(candidate.entry, 1e-3 * candidate.votes / (1 + candidate.votes))
            if budget and candidate.votes > min(0.2 * candidates[0].votes, _CONVINCING_VOTES):
                evidence = verifier.weigh(source := index.pixels(candidate.entry), candidate)
                tried, budget = [*tried, candidate], budget - 1
                if not allowed(candidate._replace(matrix=evidence.matrix)):
                    continue
                verified = is_verified(evidence, len(candidate.inliers), query.is_blot)
                # If either looks like a blot, agreeing bands prove nothing.
                verified = verified and (evidence.grain >= _GRAIN or not is_blot(source))
                score = float(match.score + _score(evidence, query.is_blot))
                match = Match(candidate.entry, score, verified, evidence)
            found[match.entry] = max(found.get(match.entry, match), match, key=rank)
        proofs = [match.evidence for match in found.values() if match.verified and match.evidence]
        if any(proof.agreeing.sum() > 0.3 * region.sum() for proof in proofs):
            break
    return sorted(found.values(), key=rank, reverse=True)


def rank(match: Match) -> tuple[bool, float]:
    return match.verified, match.score


def _repeats(a: Candidate, b: Candidate) -> bool:
    return a.entry == b.entry and same_pose(a.matrix, b.matrix, a.inliers, 1.5)
