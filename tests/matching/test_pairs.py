"""`match` on drawn pictures whose true map is known."""

import itertools

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tools.fixtures.manuscripts import blot
from tools.fixtures.photos import cells, dish, lettered, photo, stained
from urn_jax.data.degradations import jpeg
from urn_jax.data.forge.drawn import draw_blot
from urn_jax.matching import affine
from urn_jax.matching.affine import Change
from urn_jax.matching.colours import resemblance
from urn_jax.matching.columns import by_columns
from urn_jax.matching.exhibits import Exhibit
from urn_jax.matching.pairs import match
from urn_jax.matching.profiles import BLOT, MICROGRAPH, PHOTOGRAPH
from urn_jax.matching.shortlist import shortlist


def alike(a, b=None, profile=MICROGRAPH):
    first = Exhibit(np.ascontiguousarray(a), profile)
    second = first if b is None else Exhibit(np.ascontiguousarray(b), profile)
    return [found for found in match(first, second) if found.alike]


def clean_blot(seed):
    """With no grain left."""
    grey = cv2.GaussianBlur(draw_blot(np.random.default_rng(seed), (96, 440)), (0, 0), 2.5)
    return np.dstack([grey[::2, ::2].round().astype(np.uint8)] * 3)


@settings(max_examples=8)
@given(st.integers(-179, 180), st.floats(0.7, 1.4), st.booleans(), st.booleans())
def test_any_turn_scale_and_polarity_is_found_and_named(angle, scale, mirrored, inverted):
    original = photo(1, (160, 160))
    turn = cv2.getRotationMatrix2D((79.5, 79.5), angle, scale)
    copy = cv2.warpAffine(original[:, ::-1] if mirrored else original, turn, (160, 160))
    (found,) = alike(original, jpeg(255 - copy if inverted else copy, 80))
    change = Change.of(found.pose.matrix, found.pose.inverted)
    assert (found.verified, change.mirrored, change.inverted) == (True, mirrored, inverted)
    assert (change.angle - angle + 180) % 360 - 180 == pytest.approx(0, abs=0.5)
    assert (change.scale, change.stretch) == pytest.approx((scale, 1), abs=0.02)


def test_fields_that_overlap_by_a_quarter_are_aligned():
    field = stained(green=cells(2, (240, 240)))
    (found,) = alike(jpeg(field[:160, :160], 75), jpeg(field[80:, 80:], 85))
    assert found.verified
    assert affine.transformed(found.pose.matrix, np.array([120, 120])) == pytest.approx(40, abs=0.3)


@pytest.mark.parametrize("turns", range(4))
@pytest.mark.parametrize("mirrored", [False, True])
def test_identical_pixels_need_no_detail(turns, mirrored):
    y, x = np.indices((30, 50))
    smooth = np.dstack([(200 - 9 * np.exp(-((x - 14) ** 2 + (y - 9) ** 2) / 90)).astype("u1")] * 3)
    twin = np.rot90(smooth[:, ::-1] if mirrored else smooth, turns)
    (found,) = alike(smooth, twin, BLOT)
    assert (found.verified, found.identical) == (True, True)
    assert Change.of(found.pose.matrix, False)[:3] == (mirrored, (0, 90, 180, -90)[turns], 1)
    np.testing.assert_array_equal(
        cv2.warpAffine(smooth, found.pose.matrix[:2], twin.shape[1::-1]), twin
    )


@pytest.mark.parametrize("seed", range(4))
def test_a_blot_without_grain_is_known_by_its_shape(seed):
    copy = cv2.resize(clean_blot(seed)[2:, ::-1], None, None, 0.8, 0.95, cv2.INTER_AREA)
    copy = (255 * (copy / 255) ** 1.3).astype(np.uint8)
    (found, *_) = alike(jpeg(clean_blot(seed), 85), jpeg(copy, 80), BLOT)
    assert found.verified
    assert found.evidence.shape > 4
    assert np.diag(found.pose.matrix)[:2] == pytest.approx((-0.8, 0.95), abs=0.04)


def test_some_lanes_of_a_blot_are_found_in_another():
    spliced = np.hstack([blot(4)[:, :110], blot(2)[:, 60:170]])
    (found, *_) = alike(jpeg(spliced, 85), jpeg(blot(2), 85), BLOT)
    assert found.verified
    assert np.median(np.nonzero(found.evidence.agreeing)[1]) > 110


@pytest.mark.parametrize("flip", [1, -1])
@pytest.mark.parametrize(("picture", "profile"), [(blot(5), BLOT), (photo(3), MICROGRAPH)])
def test_a_clone_is_found_and_outlined(picture, profile, flip):
    assert alike(jpeg(picture, 85), profile=profile) == []
    cloned = picture.copy()
    cloned[4:44, 143:183] = picture[4:44, 30:70][:, ::flip]
    (found,) = alike(jpeg(cloned, 85), profile=profile)
    centre = np.argwhere(found.evidence.agreeing).mean(0)[::-1]
    ends = sorted([centre[0], affine.transformed(found.pose.matrix, centre)[0]])
    assert found.verified or flip < 0
    assert ends == pytest.approx([50, 163], abs=6)


def test_a_patch_of_one_micrograph_is_found_in_another():
    host = photo(4)
    host[40:110, 90:160] = photo(5)[20:90, 20:90]
    assert [found.verified for found in alike(jpeg(host, 90), jpeg(photo(5), 90))] == [True]


@pytest.mark.parametrize(
    ("draw", "profile"),
    [
        (lambda seed: lettered(stained(blue=cells(seed))), MICROGRAPH),
        (lambda seed: lettered(stained(red=cells(seed) // 60)), MICROGRAPH),
        (dish, PHOTOGRAPH),
        (clean_blot, BLOT),
    ],
)
def test_labels_rims_and_bands_are_no_evidence(draw, profile):
    exhibits = [Exhibit(jpeg(draw(seed), 90), profile) for seed in range(4)]
    for a, b in itertools.combinations_with_replacement(exhibits, 2):
        assert not any(found.verified for found in match(a, b))


def test_the_shortlist_of_a_pair_does_not_depend_on_the_rest():
    pictures = [photo(0), photo(1), jpeg(photo(0)[:, ::-1], 80), jpeg(255 - photo(1)[30:], 80)]
    described = [Exhibit(picture, MICROGRAPH).description for picture in pictures]
    described += [Exhibit(p, BLOT).description for p in (blot(1), blot(2), jpeg(blot(1), 70))]
    listed = {(j, i) for i, earlier in enumerate(shortlist(described)) for j in earlier}
    pairs = itertools.combinations(range(len(described)), 2)
    assert listed == {(j, i) for j, i in pairs if list(shortlist([described[j], described[i]]))[1]}
    assert {(0, 2), (1, 3), (4, 6)} <= listed
    assert (0, 1) not in listed


def test_a_field_of_like_dots_is_known_by_their_pattern():
    def dots(seed):
        field = np.zeros((170, 170), np.float32)
        field[tuple(np.random.default_rng(seed).integers(8, 162, (2, 22)))] = 2000
        return jpeg(stained(green=cv2.GaussianBlur(field, (0, 0), 1.4).clip(0, 255)), 80)

    assert [found.verified for found in alike(dots(1), jpeg(np.rot90(dots(1)), 80))] == [True]
    assert not any(found.verified for found in alike(dots(1), dots(2)))


@pytest.mark.parametrize("seed", [0, 2, 3])
def test_a_lane_is_found_twice_in_a_low_strip_without_grain(seed):
    strip = cv2.resize(clean_blot(seed), (220, 22), interpolation=cv2.INTER_AREA)
    assert alike(jpeg(strip, 85), profile=BLOT) == []
    strip[:, 151:191] = strip[:, 30:70]
    (found,) = alike(jpeg(strip, 85), profile=BLOT)
    assert abs(found.pose.matrix[0, 2]) == pytest.approx(121, abs=0.5)


@pytest.mark.parametrize("rise", [-2, 0, 1])
def test_columns_propose_the_shift_of_a_run(rise):
    grey = clean_blot(1)[..., 0].astype(np.float32)
    grey[:, 140:175] = np.roll(grey[:, 43:78], rise, 0)
    assert by_columns(grey)[0].matrix[:2, 2].tolist() == [97, rise]


def test_a_patch_that_is_pasted_thrice_is_still_a_clone():
    picture = photo(3)
    for x, y in ((100, 15), (171, 60), (60, 111)):
        picture[y : y + 36, x : x + 36] = picture[10:46, 10:46]
    assert sum(found.verified for found in alike(jpeg(picture, 90))) >= 3


def test_like_dots_are_no_clones_of_each_other():
    field, rng = np.zeros((200, 200), np.float32), np.random.default_rng(0)
    field[tuple(np.mgrid[20:190:40, 20:190:40] + rng.integers(-9, 10, (2, 5, 5)))] = 6000
    assert alike(jpeg(stained(green=cv2.GaussianBlur(field, (0, 0), 3) + 10), 95)) == []


def test_resemblance_is_blind_to_which_channel_holds_a_stain():
    a, everywhere = stained(red=cells(1), green=cells(2)), (np.ones((200, 200), bool),) * 2
    moved, other = (jpeg(stained(blue=cells(seed), green=cells(3)), 80) for seed in (1, 4))
    assert resemblance(a, moved, np.eye(3), everywhere) > 0.9
    assert resemblance(a, other, np.eye(3), everywhere) < 0.4
