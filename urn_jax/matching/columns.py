"""Runs of columns that recur in a blot, however low the strip is and however little grain it has.

Every column is compared with every other, a few rows up or down too. A pair with a squared
difference e, whose own variations have the energy s, gains ln((r² s + n) / (e + n)), where n is
JPEG's noise and r is how much look-alikes differ. A clone is a diagonal of such gains.
"""

import cv2
import numpy as np

from urn_jax.core.boxes import Box
from urn_jax.core.planes import shrunk
from urn_jax.matching import affine
from urn_jax.matching.lettering import FRAME
from urn_jax.matching.poses import Pose

# Columns are compared at no more than this size, and up to so many rows up or down.
_SIDE, _RISE = 500, 2
# Grey levels of noise, and the share of their contrast by which look-alikes differ.
_NOISE, _UNLIKE = 0.7, 0.06
# In pixels: no lane is narrower.
_NARROWEST = 9
# The shifts that are proposed, and the gain that each must have.
_SHIFTS, _LEAST_GAIN = 2, 4


def _gains(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Row d holds the gain of each column x of `a` with column x + d of `b`."""
    a, b, width = a - a.mean(0), b - b.mean(0), a.shape[1]
    energy = (a * a).sum(0)[:, None] + (b * b).sum(0)
    noise = len(a) * _NOISE**2
    gains = np.log((_UNLIKE**2 * energy / 2 + noise) / ((energy - 2 * a.T @ b).clip(0) + noise))
    # Each row is moved left by its number, which turns diagonals into columns.
    padded = np.pad(gains, ((0, 1), (0, width)), constant_values=-1).ravel()
    return padded[: width * (2 * width + 1)].reshape(width, -1)[:, :width].T


def by_columns(grey: np.ndarray) -> list[Pose]:
    """The shifts to the right under which a run of columns gains most."""
    small = shrunk(grey, _SIDE)
    soft = affine.blur(small, 1)[FRAME:-FRAME]
    height, width = soft.shape
    if height <= 3 * _RISE or width < 3 * _NARROWEST:
        return []
    found = []
    for rise in range(-_RISE, _RISE + 1):
        top, bottom = max(-rise, 0), height - max(rise, 0)
        sums = _gains(soft[top:bottom], soft[top + rise : bottom + rise]).cumsum(1)
        runs = sums - np.minimum.accumulate(sums, 1)
        best = runs.max(1)
        peaks = (best == cv2.dilate(best, np.ones((5, 1))).ravel()) & (best > _LEAST_GAIN)
        for shift in np.flatnonzero(peaks[_NARROWEST:]) + _NARROWEST:
            stop = int(runs[shift].argmax())
            box = Box(int(sums[shift, : stop + 1].argmin()), FRAME, stop + 1, FRAME + height)
            if box.width < shift + _NARROWEST:  # Or it is a streak, which matches itself.
                found.append((float(best[shift]), box, shift, rise))
    back, poses = affine.onto(Box.around(small), Box.around(grey)), list[Pose]()
    for gain, box, shift, rise in sorted(found, reverse=True):
        matrix = affine.shift(*np.rint(back[:2, :2] @ (shift, rise)))
        pose = Pose(matrix, affine.transformed(back, affine.corners(box)), gain)
        if len(poses) < _SHIFTS and not any(map(pose.repeats, poses)):
            poses.append(pose)
    return poses
