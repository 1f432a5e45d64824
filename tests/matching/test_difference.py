import numpy as np

from tools.fixtures.manuscripts import blot
from urn_jax.matching.affine import shift
from urn_jax.matching.difference import Difference
from urn_jax.matching.evidence import Evidence


def test_a_pose_that_is_slightly_off_makes_no_spliced_region_and_hides_none():
    scan = blot(2, (120, 420))
    shown = np.rint((scan[10:110, 30:390] - 90.0).clip(0) * 255 / 165).astype(np.uint8)
    evidence = Evidence(shift(30.7, 10.9), np.ones(shown.shape[:2], bool))
    assert not Difference(shown, scan, evidence).region.any()
    shown[:, 280:] = blot(3, (100, 80))
    assert np.nonzero(Difference(shown, scan, evidence).region)[1].min() in range(270, 290)
