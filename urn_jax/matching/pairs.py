"""Matches one picture with another, or with itself."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from urn_jax.core.boxes import Box
from urn_jax.matching import affine, alignment, blocks, patches, proposals, shapes
from urn_jax.matching.evidence import Evidence, weigh
from urn_jax.matching.exhibits import Exhibit
from urn_jax.matching.poses import Pose
from urn_jax.matching.shapes import LaneFit

# One more than the two points that any similarity fits.
_FEWEST_POINTS = 3
# Runs of lanes that are less alike in shape share no grain either, and are not weighed.
_GLIMMER = 3.0
# In pixels: a matched point or block stands for this much around it.
_SURROUND = 4
# A clone correlates better than this around its points, even where it is faint.
_PROMISING = 0.7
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


def _as_patch(a: Exhibit, b: Exhibit, pose: Pose) -> Iterator[Match]:
    """By the rectangle in which they are equal, if there is one."""
    box = affine.bounds(pose.inliers).grown(_SURROUND, _SURROUND) & Box.around(a.pixels)
    rigid = bool(np.all(np.abs(pose.matrix[:2, :2]) == np.eye(2)))
    start = pose.matrix @ affine.shift(box.x0, box.y0)
    poses, matrix = [pose], alignment.fitted(box.of(a.grey), b.grey, start, pose.inverted, rigid)
    if matrix is not None:
        poses.append(pose._replace(matrix=matrix @ affine.shift(-box.x0, -box.y0)))
    fits = [patches.correlation(a.grey, b.grey, each, box) for each in poses]
    if max(fits) > _PROMISING:
        pose = poses[int(fits[-1] > fits[0] + _BETTER * (1 - fits[0]))]
        exact, box = patches.best_patch(a.grey, b.grey, pose, (a.region, b.region))
        yield _judged(a, b, pose, Evidence(pose.matrix, _filled(box, a), exact=exact))


def _filled(box: Box, exhibit: Exhibit) -> np.ndarray:
    """A box as a mask."""
    mask = np.zeros(exhibit.pixels.shape[:2], bool)
    (box & Box.around(mask)).of(mask)[:] = True
    return mask


def _between(a: Exhibit, b: Exhibit) -> Iterator[Match]:
    """The cheapest and likeliest come first."""
    ours, theirs = a.description, b.description
    if ours.identity.digest == theirs.identity.digest:
        pose = Pose(ours.identity.onto(theirs.identity), affine.corners(Box.around(a.pixels)), 1)
        yield Match(pose, Evidence.of_identity(pose.matrix, a.pixels), True, True, identical=True)
    if a.region.any() and b.region.any():
        for pose in proposals.by_runs(ours.runs, theirs.runs):
            if (fit := _shaped(a, b, pose)) and fit.shape > _GLIMMER:
                yield _as_lanes(a, b, fit)
        fewest = min(a.profile.fewest_points, b.profile.fewest_points)
        for pose in proposals.by_keypoints(ours.keypoints, theirs.keypoints, fewest):
            yield from _from_keypoints(a, b, pose)


def _from_keypoints(a: Exhibit, b: Exhibit, pose: Pose) -> Iterator[Match]:
    has_lanes = a.profile.has_lanes, b.profile.has_lanes
    if any(has_lanes) and (fit := _shaped(a, b, pose)) and fit.shape > _GLIMMER:
        yield _as_lanes(a, b, fit)
    if not all(has_lanes) or len(pose.inliers) >= _POINTS_ON_GRAIN:
        yield (found := _as_textures(a, b, pose))
        yield from _as_patch(a, b, found.pose)


def _within(a: Exhibit) -> Iterator[Match]:
    """Clones that were shifted or flipped, by blocks, and any others by keypoints."""
    poses, own = blocks.by_blocks(a.grey, a.region), a.description.keypoints
    if not a.profile.has_lanes:  # A lane is cloned upright, or it would not be in line.
        poses += proposals.by_keypoints(own, own, a.profile.fewest_points)
    for pose in proposals.one_way(poses):
        yield from _as_patch(a, a, pose)


def _proposed(a: Exhibit, b: Exhibit, pose: Pose) -> Match:
    """Under a pose that another has found. All measures are taken, since they rank it."""
    found = _as_textures(a, b, pose)
    if not (a.profile.has_lanes and (fit := _shaped(a, b, found.pose))):
        return found
    evidence = found.evidence._replace(shape=fit.shape, flanks=fit.flanks)
    return _judged(a, b, found.pose, evidence)


def match(a: Exhibit, b: Exhibit, poses: Sequence[Pose] | None = None) -> list[Match]:
    """The ways in which `a` lies on `b`, best first. The result depends on these two alone.

    `a` can be `b`, to find clones within it. If an index has proposed `poses`, those are weighed,
    and no others are sought. A result that is not `alike` is no match, but can rank candidates.
    """
    found = []
    if poses is not None:
        found = [_proposed(a, b, pose) for pose in poses]
    elif a is b:
        found = list(_within(a)) if a.profile.within.proofs else []
    else:
        for each in _between(a, b):
            found.append(each)
            if each.verified:
                break
    return sorted(found, key=lambda each: each.rank, reverse=True)
