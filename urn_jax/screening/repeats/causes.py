"""Why a repeat within one figure may be ordinary."""

from typing import Literal

import cv2
import numpy as np

from urn_jax.core.boxes import Box
from urn_jax.core.images import Mask, Pixels
from urn_jax.core.planes import smooth
from urn_jax.matching import affine
from urn_jax.matching.affine import Change
from urn_jax.matching.lettering import lettering
from urn_jax.matching.pairs import Match
from urn_jax.screening.repeats.copies import Copy

Cause = Literal["channels", "zoom", "series"]

# An enlargement is at least so much larger on the page, lies in its overview with this share of
# itself, and shows no more than this share of the overview.
_LEAST_ZOOM, _INSIDE, _PART = 1.3, 0.8, 0.6
# Views of one field are turned by less than so many degrees, and overlap by this share of each.
_UPRIGHT, _SAME_FIELD = 5, 0.7
# In pixels: how far from a row or a column its members stray.
_IN_LINE = 3
# The σ in pixels that takes JPEG's noise and its coarser colour out of a comparison.
_NOISE = 2
# Two pictures differ if no recolouring explains this share of the variance of one of them, or
# leaves so many grey levels in a channel. A level that may be clipped tells nothing.
_UNEXPLAINED, _STRAY, _CLIPPED = 0.03, 5, 250
# So many times that, in the colours, is more than JPEG does to them.
_CLEARLY, _LUMA = 7, np.array([0.299, 0.587, 0.114])
# Grey levels of contrast that count as noise, and the median above which a field is a bright one.
_FAINT, _BRIGHT_FIELD = 3, 100
# Two stains differ by this distance between their mean colours, each scaled to length 1.
_OTHER_HUE = 0.1
# A dark ground is under this grey level. The pixels above this quantile are its bands, which are
# coloured if their darkest channel has under this share of their brightest.
_DARK, _LIT, _PURE = 60, 0.95, 0.7


def _unexplained(target: np.ndarray, model: np.ndarray) -> float:
    """What no cubic in the other's colours gives of some rows of colours. It is above 1 if that is
    more than noise: as a share of their variance, or in grey levels in any one channel."""
    unit = (model - model.mean(0)) / (model.std(0) + _FAINT)
    terms = np.hstack([np.ones((len(unit), 1)), unit, unit**2, unit**3])
    rest = target - terms @ np.linalg.lstsq(terms, target, rcond=1e-3)[0]
    share = rest.var(0).sum() / (target.var(0).sum() + _FAINT**2)
    return float(max(share / _UNEXPLAINED, (rest.std(0).max() / _STRAY) ** 2))


def _hues_differ(ours: np.ndarray, theirs: np.ndarray) -> bool:
    """Of two lists of colours."""
    a, b = (rows.mean(0) / (np.linalg.norm(rows.mean(0)) + 1e-6) for rows in (ours, theirs))
    return bool(np.linalg.norm(a - b) > _OTHER_HUE)


def _is_fluorescent(pixels: Pixels) -> bool:
    """Whether it shows coloured light on a dark ground, as the scan of a multiplexed blot does."""
    brightest, darkest = pixels.max(-1).astype(float), pixels.min(-1)
    lit = brightest >= np.quantile(brightest, _LIT)
    return bool(np.median(darkest) < _DARK and darkest[lit].sum() < _PURE * brightest[lit].sum())


def _difference(a: Pixels, b: Pixels, matrix: np.ndarray, where: Mask) -> Cause | None:
    """How the content of two aligned pictures differs, if it is more than recoloured."""
    box = Box.around(a)
    clear = where & ~lettering(a) & affine.laid(~lettering(b), matrix, box)
    clear = cv2.erode(clear.view(np.uint8), np.ones((2 * _NOISE + 1,) * 2, np.uint8)) > 0
    planes = [smooth(p.astype(np.float32), _NOISE) for p in (a, affine.warped(b, matrix, box))]
    unclipped = clear & (np.maximum(*planes).max(-1) < _CLIPPED)
    if not (clear := unclipped if unclipped.sum() > clear.sum() / 2 else clear).any():
        return None
    ours, theirs = (plane[clear][:: 1 + clear.sum() // 5000] for plane in planes)
    misfits = _unexplained(ours, theirs), _unexplained(theirs, ours)
    # A merge explains each of its channels. A stained section does as much for its grey copy.
    is_bright = min(np.median(ours), np.median(theirs)) > _BRIGHT_FIELD
    misfit = min(misfits) if is_bright else max(misfits)
    if _hues_differ(ours, theirs):
        return "channels" if misfit > 1 else None
    # JPEG keeps brightness far better than colour, so that is what tells two frames from a copy.
    greys = ((rows @ _LUMA)[:, None] for rows in (ours, theirs))
    return "series" if misfit > _CLEARLY or _unexplained(*greys) > 1 else None


def _pitch(copy: Copy, pixels: Pixels) -> float:
    """The width of a pixel of the working copy: in points if it is on a page, else in pixels."""
    x0, _, x1, _ = copy.location.page_box or copy.box
    return (x1 - x0) / pixels.shape[1]


def cause(here: Copy, there: Copy, a: Pixels, b: Pixels, found: Match) -> Cause | None:
    """Of a match between the working copies `a` and `b` of two panels, or within one.

    A picture that is turned, only recoloured or in another figure has no ordinary cause.
    """
    matrix = found.pose.matrix
    change = Change.of(matrix, found.pose.inverted)
    is_turned = change.mirrored or abs(change.angle) > _UPRIGHT
    if found.identical or is_turned or not here.shares_figure(there):
        return None
    zoom = change.scale * _pitch(there, b) / _pitch(here, a)
    if here is there:
        if max(zoom, 1 / zoom) > _LEAST_ZOOM:
            return "zoom"
        # Insets and unruled rows of channels stand in line, and a clone would keep its colours.
        in_line = np.abs(matrix[:2, 2]).min() < _IN_LINE
        ends = (
            each[found.evidence.agreeing] for each in (a, affine.warped(a, matrix, Box.around(a)))
        )
        return "channels" if in_line and _hues_differ(*ends) else None
    overlap = affine.covered(b, matrix, Box.around(a))
    shares = overlap.mean(), affine.covered(a, np.linalg.inv(matrix), Box.around(b)).mean()
    for factor, overview, detail in ((zoom, *shares), (1 / zoom, *shares[::-1])):
        if factor > _LEAST_ZOOM and detail > _INSIDE and overview < _PART:
            return None if change.inverted else "zoom"
    difference = _difference(a, b, matrix, overlap) if min(shares) > _SAME_FIELD else None
    if "blot" not in (here.kind, there.kind):
        return difference
    # Two blots that share some lanes and differ in the rest are just what is sought.
    return "channels" if difference == "channels" and any(map(_is_fluorescent, (a, b))) else None
