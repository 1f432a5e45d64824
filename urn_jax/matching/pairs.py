"""Matches one picture with another, or with itself."""

import itertools
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from urn_jax.core.boxes import Box
from urn_jax.matching import affine, alignment, blocks, colours, columns, patches, proposals, shapes
from urn_jax.matching.evidence import Evidence, weigh
from urn_jax.matching.exhibits import Exhibit
from urn_jax.matching.poses import Pose
from urn_jax.matching.shapes import LaneFit
from urn_jax.matching.windows import snugness, windows

# One more than the two points that any similarity fits.
_FEWEST_POINTS = 3
# Runs of lanes that are less alike in shape share no grain either, and are not weighed.
_GLIMMER = 3.0
# In pixels: a matched point or block stands for this much around it.
_SURROUND = 4
# A clone correlates better than this around its points, even where it is faint. A shift
# that correlates by less than the second is not worth fitting.
_PROMISING, _HOPELESS = 0.7, 0.6
# A clone moved by whole pixels is exact as it is, so a fit must close this much of the gap.
_BETTER = 0.25
# Two blots may share their grain if so many keypoints agree. Their bands alone give fewer.
_POINTS_ON_GRAIN = 16


class Match(NamedTuple):
    """One way in which `a` lies on `b`.

    Attributes:
        verified: Chance would not give this evidence.
        alike: It is verified, or else worth a look.
        identical: They are the very same pixels, perhaps mirrored or turned by a right angle.
    """

    pose: Pose
    evidence: Evidence
    verified: bool
    alike: bool
    identical: bool = False

    @property
    def rank(self) -> tuple[bool, bool, float]:
        return self.verified, self.alike, self.evidence.shared + self.evidence.exact


def _judged(a: Exhibit, b: Exhibit, pose: Pose, evidence: Evidence) -> Match:
    """The evidence must meet the standards of both pictures' kinds."""
    standards = [each.profile.within if a is b else each.profile.between for each in (a, b)]
    placed = len(pose.inliers) >= _FEWEST_POINTS
    verified = placed and all(standard.proves(evidence) for standard in standards)
    alike = placed and all(standard.hints(evidence) for standard in standards)
    return Match(pose, evidence, verified, alike)


def _as_textures(a: Exhibit, b: Exhibit, pose: Pose) -> Match:
    """By the fine detail that they share, wherever they overlap."""
    pose = alignment.refined(a.detail, b.grey, pose)
    return _judged(a, b, pose, weigh(a.detail, a.worth, b.pixels, pose))


def _as_recoloured(a: Exhibit, b: Exhibit, found: Match) -> Match:
    """By their coarse detail in any colours, which is taken over all of their overlap."""
    pose, usable = found.pose, (a.region, b.region)
    evidence = found.evidence._replace(
        agreeing=a.region & affine.covered(b.pixels, pose.matrix, Box.around(a.pixels)),
        resemblance=colours.resemblance(a.pixels, b.pixels, pose.matrix, usable),
        spots=pose.spots,
    )
    return _judged(a, b, pose, evidence)


def _shaped(a: Exhibit, b: Exhibit, pose: Pose) -> LaneFit | None:
    """Of the bands around the pose's points or, if that is better, of all of them."""
    part = shapes.compare(a.grey, b.grey, pose)
    if part is None or part.shape < _GLIMMER:
        return part
    everywhere = part.pose._replace(inliers=affine.corners(Box.bounding(a.region)))
    whole = shapes.compare(a.grey, b.grey, everywhere)
    return whole if whole and whole.shape > part.shape else part


def _as_lanes(a: Exhibit, b: Exhibit, fit: LaneFit) -> Match:
    """By the shapes of their bands, and by any grain around those."""
    pose, shape, flanks = fit
    evidence = weigh(a.detail, a.worth, b.pixels, pose)
    agreeing = _filled(affine.bounds(pose.inliers), a) & a.region
    return _judged(a, b, pose, evidence._replace(agreeing=agreeing, shape=shape, flanks=flanks))


def _settled(a: Exhibit, b: Exhibit, pose: Pose) -> Iterator[Pose]:
    """Of a pose, and the same as it is fitted to the tones around its points, each that makes those
    correlate well, and better than the ones before. A shift is also tried in whole pixels."""
    box = affine.bounds(pose.inliers).grown(_SURROUND, _SURROUND) & Box.around(a.pixels)
    rigid = bool(np.all(np.abs(pose.matrix[:2, :2]) == np.eye(2)))
    if (best := patches.correlation(a.grey, b.grey, pose, box)) < _HOPELESS and rigid:
        return
    if best > _PROMISING:
        yield pose
    start = pose.matrix @ affine.shift(box.x0, box.y0)
    if (fit := alignment.fitted(box.of(a.grey), b.grey, start, pose.inverted, rigid)) is not None:
        fit = fit @ affine.shift(-box.x0, -box.y0)
        for each in (pose._replace(matrix=m) for m in ([np.rint(fit), fit] if rigid else [fit])):
            correlation = patches.correlation(a.grey, b.grey, each, box)
            if correlation > max(best + _BETTER * (1 - best), _PROMISING):
                best = correlation
                yield each


def _as_patch(a: Exhibit, b: Exhibit, pose: Pose) -> Iterator[Match]:
    """By the rectangle in which they are equal, if there is one."""
    edges = min(a.profile.edges, b.profile.edges)
    for each in _settled(a, b, pose):
        exact, box = patches.best_patch(a.grey, b.grey, each, (a.region, b.region), edges)
        yield _judged(a, b, each, Evidence(each.matrix, _filled(box, a), exact=exact))


def _filled(box: Box, exhibit: Exhibit) -> np.ndarray:
    """A box as a mask."""
    mask = np.zeros(exhibit.pixels.shape[:2], bool)
    (box & Box.around(mask)).of(mask)[:] = True
    return mask


def _poses(a: Exhibit, b: Exhibit) -> Iterator[Pose]:
    """The cheapest and likeliest come first."""
    ours, theirs = a.description, b.description
    yield from proposals.by_runs(ours.runs, theirs.runs)
    fewest = min(a.profile.fewest_points, b.profile.fewest_points)
    yield from proposals.by_keypoints(ours.keypoints, theirs.keypoints, fewest)


def _under(a: Exhibit, b: Exhibit, pose: Pose) -> Iterator[Match]:
    """By each measure that suits their kinds."""
    has_lanes = a.profile.has_lanes, b.profile.has_lanes
    if any(has_lanes) and (fit := _shaped(a, b, pose)) and fit.shape > _GLIMMER:
        yield _as_lanes(a, b, fit)
    if not all(has_lanes) or len(pose.inliers) >= _POINTS_ON_GRAIN:
        yield (found := _as_textures(a, b, pose))
        if not any(has_lanes):
            yield _as_recoloured(a, b, found)
        yield from _as_patch(a, b, found.pose)


def _within(a: Exhibit) -> Iterator[Match]:
    """Clones that were shifted or flipped, by blocks and columns, and any others by keypoints."""
    poses = blocks.by_blocks(a.grey, a.region)
    if a.profile.has_lanes:  # A lane is cloned upright, or it would not be in line.
        poses = columns.by_columns(a.grey) + poses
    else:
        own = a.description.keypoints
        poses += proposals.by_keypoints(own, own, a.profile.fewest_points)
    found = _best_first(each for pose in poses for each in _as_patch(a, a, pose))
    for number, each in enumerate(found):
        # One that is merely alike is enough to ask for a look.
        repeats = (each.pose.repeats(better.pose) for better in found[:number])
        if not number or (each.verified and not any(repeats)):
            yield each


def _best_first(found: Iterable[Match]) -> list[Match]:
    return sorted(found, key=lambda each: each.rank, reverse=True)


def identical(a: Exhibit, matrix: np.ndarray) -> Match:
    """With a picture that is known to have the very same pixels, under this map."""
    pose = Pose(matrix, affine.corners(Box.around(a.pixels)), 1)
    return Match(pose, Evidence.of_identity(matrix, a.pixels), True, True, identical=True)


def measured(a: Exhibit, b: Exhibit, pose: Pose) -> Match:
    """Under one pose, with every measure taken however poor it is, so that it can be ranked."""
    found = _as_textures(a, b, pose)
    if not a.profile.has_lanes:
        return found
    placed = (pose._replace(inliers=affine.corners(box)) for box in windows(a.region))
    best = max((snugness(a.grey, b.grey, each)[1] for each in placed), default=0)
    evidence = found.evidence._replace(snugness=best)
    if fit := _shaped(a, b, found.pose):
        evidence = evidence._replace(shape=fit.shape, flanks=fit.flanks)
    return _judged(a, b, found.pose, evidence)


def tried(a: Exhibit, b: Exhibit, poses: Iterable[Pose]) -> list[Match]:
    """Two pictures under each pose in turn, until one is verified. Best first."""
    found, usable = [], (pose for pose in poses if a.region.any() and b.region.any())
    for each in itertools.chain.from_iterable(_under(a, b, pose) for pose in usable):
        found.append(each)
        if each.verified:
            break
    return _best_first(found)


def match(a: Exhibit, b: Exhibit) -> list[Match]:
    """The ways in which `a` lies on `b`, best first. The result depends on these two alone.

    `a` can be `b`, to find clones within it. A result that is not `alike` is no match.
    """
    if a is b:
        return list(_within(a)) if a.profile.within.proofs else []
    ours, theirs = a.description.identity, b.description.identity
    if ours.digest == theirs.digest:
        return [identical(a, ours.onto(theirs))]
    return tried(a, b, _poses(a, b))
