import cv2
import numpy as np

from urn_jax.matching.affine import shift
from urn_jax.matching.difference import Difference
from urn_jax.matching.evidence import Evidence


def test_a_pose_that_is_slightly_off_makes_no_spliced_region_and_hides_none():
    y, x = np.indices((120, 420))
    bands = cv2.GaussianBlur(230 - 200.0 * ((x % 36 < 26) & (y % 50 > 36)), (0, 0), 1.5)
    scan = np.dstack([(bands + np.random.default_rng(0).normal(0, 1, x.shape)).astype("u1")] * 3)
    shown = np.rint((scan[10:110, 30:390] - 90.0).clip(0) * 255 / 165).astype(np.uint8)
    evidence = Evidence(shift(30.3, 10.4), np.ones(shown.shape[:2], bool))
    assert not Difference(shown, scan, evidence).region.any()
    shown[:, 300:] = np.roll(shown[:, 300:], 20, 0)
    assert np.nonzero(Difference(shown, scan, evidence).region)[1].min() in range(290, 310)
