import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

from tools.fixtures.manuscripts import blot
from urn_jax.config.schema import ViewSettings
from urn_jax.core.boxes import Box
from urn_jax.detector.views import Views, content, lies_sideways

ALL = ViewSettings((1, 2, 4), upright=True, trim=True)
sides = st.tuples(st.integers(0, 30), st.integers(0, 30))


def maps(logits):
    return np.stack([logits, logits, 0 * logits, 0 * logits]).astype("f")


@given(sides, sides, st.integers(0, 3))
def test_the_page_and_a_frame_are_trimmed(rows, columns, frame):
    framed = np.pad(blot(0), ((frame, frame), (frame, frame), (0, 0)))
    image = np.pad(framed, (rows, columns, (0, 0)), constant_values=255)
    np.testing.assert_array_equal(content(image).of(image), blot(0))


@pytest.mark.parametrize("level", [0, 255])
def test_a_blank_image_is_kept_whole(level):
    assert content(np.full((9, 20, 3), level, np.uint8)) == Box(0, 0, 20, 9)


@pytest.mark.parametrize("shape", [(48, 220), (100, 120), (130, 110)])
def test_of_a_blot_and_its_quarter_turn_one_is_upright(shape):
    images = [blot(seed, shape) for seed in range(12)]
    sideways = [[lies_sideways(np.rot90(image, k).copy()) for k in range(4)] for image in images]
    assert all(row in ([False, True] * 2, [True, False] * 2) for row in sideways)
    assert np.mean([row[0] for row in sideways]) < 0.25


@pytest.mark.parametrize(
    ("shape", "expected"),
    [
        ((64, 200), [(64, 200), (32, 100), (16, 50)]),
        ((40, 200), [(40, 200), (20, 100)]),
        ((1, 3), [(1, 3)]),
        ((2000, 2400), [(1000, 1200), (500, 600)]),
    ],
)
def test_views_are_neither_too_small_nor_too_large(shape, expected):
    views = Views.of(np.full((*shape, 3), 90, np.uint8), ALL)
    assert [picture.shape[:2] for picture in views.pictures] == expected


def test_by_default_the_one_view_is_the_image_however_large(rng):
    image = np.pad(rng.integers(256, size=(2100, 9, 3), dtype="u1"), ((0, 0), (0, 2000), (0, 0)))
    np.testing.assert_array_equal(Views.of(image, ViewSettings()).pictures, [image])


def test_a_map_goes_back_where_its_pixels_came_from():
    image = np.pad(np.rot90(blot(1)), ((3, 8), (20, 0), (0, 0)), constant_values=255)
    views = Views.of(image, ViewSettings(upright=True, trim=True))
    found = views.merged([maps(views.pictures[0][..., 0] / 50 - 3)])
    assert views.turned
    expected = np.where(image[..., 0] == 255, 0, expit(image[..., 0] / 50 - 3))
    np.testing.assert_allclose(found.probability, expected, atol=1e-5)


@pytest.mark.parametrize(
    ("fine", "reduced", "logit", "marked"),
    [(4, 3, 4, 7), (-3, 6, 6, 14), (-3, 0.5, -3, 0)],
    ids=["both find it", "only the reduced view does", "neither does"],
)
def test_a_reduced_view_adds_only_what_the_finer_one_missed(fine, reduced, logit, marked):
    views = Views.of(blot(0, (40, 200)), ALL)
    first, second = (np.full(picture.shape[:2], -6.0) for picture in views.pictures)
    first[:, 97:104], second[:, 47:54] = fine, reduced
    found = views.merged([maps(first), maps(second)])
    assert found.logit == logit
    assert ((found.probability > 0.5).sum(1) == marked).all()
