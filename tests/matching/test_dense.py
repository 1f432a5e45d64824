"""The dense searches, on drawn pictures whose true map is known."""

import cv2
import numpy as np
import pytest

from tools.fixtures.manuscripts import blot
from tools.fixtures.photos import photo
from urn_jax.data.degradations import jpeg
from urn_jax.matching import affine, sliding, templates


@pytest.mark.parametrize(("scale", "flip", "angle"), [(1, 1, 0), (2.2, -1, 0), (3, 1, 12)])
def test_a_small_shrunk_object_is_placed_in_its_source(scale, flip, angle):
    sources, centre = [photo(seed) for seed in range(8)], np.array([60, 50])
    turn = np.vstack([cv2.getRotationMatrix2D((0, 0), angle, scale), (0, 0, 1)]) * (flip, 1, 1)
    truth = affine.shift(130, 80) @ turn @ affine.shift(*-centre)
    region = cv2.circle(np.zeros((160, 240), np.uint8), centre.tolist(), 15, 1, -1) > 0
    pasted = affine.warped(sources[5], truth, affine.bounds(np.array([(0, 0), (240, 160)])))
    query = jpeg(np.where(region[..., None], pasted, photo(20)), 85)
    thumbnails = dict(enumerate(map(templates.thumbnail, sources)))
    (source, pose), *_ = templates.place(query, region, thumbnails, sources.__getitem__)
    assert source == 5
    assert affine.distance(pose.matrix, truth, centre + 8 * np.eye(2)) < 1.5 * scale


@pytest.mark.parametrize("width", [18, 50])
def test_part_of_a_band_is_placed_though_enlarged_clipped_and_loosely_outlined(width):
    sources = [blot(seed) for seed in range(8)]
    piece = cv2.resize(sources[3][:, 75 : 75 + width], None, None, 3, 3, cv2.INTER_CUBIC)
    piece = (1.4 * piece - 40).clip(0, 255).astype(np.uint8)
    query = jpeg(np.hstack([cv2.resize(blot(20), (200, len(piece))), piece]), 85)
    region = np.zeros(query.shape[:2], bool)
    region[:, 200 - width // 2 :] = True
    (source, pose), *_ = sliding.slide(query, region, sources, 40)
    assert source == 3
    middle = affine.transformed(pose.matrix, np.array([200 + 1.5 * width, 72]))
    assert middle == pytest.approx((75 + width / 2, 24), abs=2)
