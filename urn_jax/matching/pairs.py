"""Matches one picture with another, or with itself."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from urn_jax.core.boxes import Box
from urn_jax.matching import affine, alignment, proposals, shapes
from urn_jax.matching.evidence import Evidence, weigh
from urn_jax.matching.exhibits import Exhibit
from urn_jax.matching.patches import best_patch
from urn_jax.matching.poses import Pose

# One more than the two points that any similarity fits.
_FEWEST_POINTS = 3
# Runs of lanes that are less alike in shape share no grain either, and are not weighed.
_GLIMMER = 3.0
# In pixels: a matched point or block stands for this much around it.
_SURROUND = 4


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


def _as_lanes(a: Exhibit, b: Exhibit, pose: Pose) -> Iterator[Match]:
    """By the shapes of the bands around the pose's points or, if that is better, of all."""
    best = shapes.compare(a.grey, b.grey, pose)
    if best and best.shape > _GLIMMER:
        everywhere = best.pose._replace(inliers=affine.corners(Box.bounding(a.region)))
        whole = shapes.compare(a.grey, b.grey, everywhere)
        best = whole if whole and whole.shape > best.shape else best
        evidence = weigh(a.detail, a.worth, b.pixels, best.pose)
        if not evidence.agreeing.any() or best is not whole:
            evidence.agreeing[:] = _filled(affine.bounds(best.pose.inliers), a)
        yield _judged(a, b, best.pose, evidence._replace(shape=best.shape, flanks=best.flanks))


def _as_patch(a: Exhibit, b: Exhibit, pose: Pose) -> Match:
    """By the rectangle in which they are equal, under the pose as it is or as it is refined."""
    box = affine.bounds(pose.inliers).grown(_SURROUND, _SURROUND) & Box.around(a.pixels)
    rigid = bool(np.all(np.abs(pose.matrix[:2, :2]) == np.eye(2)))
    start = pose.matrix @ affine.shift(box.x0, box.y0)
    matrix = alignment.fitted(box.of(a.grey), b.grey, start, pose.inverted, rigid=rigid)
    poses = [pose]
    if matrix is not None:
        poses.append(pose._replace(matrix=matrix @ affine.shift(-box.x0, -box.y0)))
    patches = [best_patch(a.grey, b.grey, each, (a.region, b.region)) for each in poses]
    patch, pose = max(zip(patches, poses, strict=True), key=lambda found: found[0].exact)
    return _judged(a, b, pose, Evidence(pose.matrix, _filled(patch.box, a), exact=patch.exact))


def _filled(box: Box, exhibit: Exhibit) -> np.ndarray:
    mask = np.zeros(exhibit.pixels.shape[:2], bool)
    (box & Box.around(mask)).of(mask)[:] = True
    return mask


def _between(a: Exhibit, b: Exhibit) -> Iterator[Match]:
    """The cheapest and likeliest come first."""
    ours, theirs = a.description, b.description
    if ours.identity.digest == theirs.identity.digest:
        pose = Pose(ours.identity.onto(theirs.identity), affine.corners(Box.around(a.pixels)), 1)
        yield Match(pose, Evidence.of_identity(pose.matrix, a.pixels), True, True, identical=True)
    for pose in proposals.by_runs(ours.runs, theirs.runs):
        yield from _as_lanes(a, b, pose)
    if not (a.region.any() and b.region.any()):
        return
    fewest = min(a.profile.fewest_points, b.profile.fewest_points)
    for pose in proposals.by_keypoints(ours.keypoints, theirs.keypoints, fewest):
        if a.profile.has_lanes and b.profile.has_lanes:
            yield from _as_lanes(a, b, pose)
        else:
            yield (found := _as_textures(a, b, pose))
            pose = found.pose
        yield _as_patch(a, b, pose)


def match(a: Exhibit, b: Exhibit, poses: Sequence[Pose] | None = None) -> list[Match]:
    """The ways in which `a` lies on `b`, best first. The result depends on these two alone.

    `a` can be `b`, to find clones within it. If an index has proposed `poses`, those are weighed,
    and no others are sought. A result that is not `alike` is no match, but can rank candidates.
    """
    found = []
    if poses is not None:
        found = [_as_textures(a, b, pose) for pose in poses]
    elif a is b and a.profile.within.proofs:
        clones = proposals.within(
            a.grey, a.region, a.description.keypoints, a.profile.fewest_points
        )
        found = [_as_patch(a, a, pose) for pose in clones]
    elif a is not b:
        for each in _between(a, b):
            found.append(each)
            if each.verified:
                break
    return sorted(found, key=lambda each: each.rank, reverse=True)
