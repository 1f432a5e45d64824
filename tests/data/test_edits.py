"""The forge's single steps, on blots whose lanes and bands are known."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from urn_jax.data.forge import Library, blemishes, joins, patches, publication, sources
from urn_jax.data.forge.pasting import Piece, least_visible
from urn_jax.data.forge.tools import ink, moved

PITCH, LEVEL = 30, 200


def lanes(height=48, width=300, row=24):
    """A band of 20 by 8 pixels in the middle of every lane, on a grainy background."""
    y, x = np.indices((height, width))
    bands = np.exp(-(((x % PITCH - 14.5) / 10) ** 6) - ((y - row) / 4) ** 6)
    return np.rint(LEVEL - 150 * bands + np.random.default_rng(row).normal(0, 2, y.shape)).astype(
        "f"
    )


def bench(image):
    return sources.Bench(Library(), sources.Original(image.astype(np.uint8)), (0, 0))


@pytest.mark.parametrize("blot", [lanes(), 255 - lanes()], ids=["dark bands", "light bands"])
def test_gaps_lie_between_lanes(blot):
    gaps = joins.lane_gaps(blot)
    inner = gaps[np.abs((gaps + 15) % PITCH - 15) <= 3]
    assert set(np.rint(inner / PITCH)) >= set(range(1, 10))
    assert len(inner) >= 0.9 * len(gaps)


@given(st.integers(24, 95))
def test_a_donor_is_moved_to_the_height_of_the_hosts_bands(row):
    assert joins.level_with(lanes(), lanes(height=120, row=row)) == row - 24


def test_a_removal_shows_the_same_blot_further_along_and_mostly_cuts_no_band():
    image, clean = lanes(), []
    for seed in range(60):
        piece = joins.removal(np.random.default_rng(seed), image[:, :200], bench(image), 0)
        cut = piece.region.any(0).argmax()
        rest = piece.donor[:, cut:]
        starts = [x for x in range(300) if np.array_equal(image[:, x : x + 200 - cut], rest)]
        assert starts and starts[0] > cut
        clean.append(min(image[24, cut], image[24, starts[0]]) > LEVEL - 20)
    assert np.mean(clean) > 0.5  # Two cuts at random would both miss the bands once in twenty.


@pytest.mark.parametrize(("faintest", "chosen"), [(0.5, 1), (2, 3), (5, 9), (20, 9)])
def test_the_faintest_seam_that_still_shows_is_chosen(faintest, chosen):
    host, steps = np.full((8, 8), 100, "f"), iter((3, 9, 0, 1))
    region = np.tri(8, dtype=np.uint8)
    piece = least_visible(host, lambda: Piece(host + next(steps), region), 4, faintest)
    assert piece.donor[0, 0] == 100 + chosen


def test_a_band_is_measured():
    (row, column), (height, width) = patches.band_at(ink(lanes()), (22, 2 * PITCH + 9))
    assert (row, column, height, width) == pytest.approx((24, 2 * PITCH + 15, 8, 20), abs=1)


def test_bands_are_erased_added_and_retoned():
    host, changes = lanes(), []
    for seed in range(150):
        piece = patches.retouch(np.random.default_rng(seed), host, bench(host), 0)
        inside = piece.region > 0
        assert 0 < inside.mean() < 0.6
        before, after = ((LEVEL - x[inside]).clip(0).sum() for x in (host, piece.donor))
        changes.append((after + 1000) / (before + 1000))
    erased, weaker, _, stronger = np.histogram(changes, (0, 0.3, 0.8, 1.25, np.inf))[0]
    assert min(erased, weaker, stronger) > 10


def test_a_window_is_moved_and_mirrored_about_its_point():
    image = lanes()
    np.testing.assert_array_equal(moved(image, (9, 50), (4, 10), (20, 30)), image[5:25, 40:70])
    mirrored = moved(image, (9, 50), (4, 10), (20, 30), np.diag([-1.0, 1.0]))
    np.testing.assert_array_equal(mirrored, image[5:25, 60:30:-1])


@pytest.mark.parametrize(("blot", "flat"), [(lanes(), 255), (255 - lanes(), 0)])
def test_clipping_flattens_the_background_and_keeps_the_bands(blot, flat, rng):
    image = sources.clipped(rng, blot.astype(np.uint8))
    assert (image[:12] == flat).mean() > 0.9
    assert abs(int(image[24, 15]) - flat) > 140


@pytest.mark.parametrize("blemish", blemishes.CHANCES)
@pytest.mark.parametrize("channels", [(), (3,)])
def test_a_blemish_changes_the_picture_but_not_its_shape(blemish, channels, rng):
    picture = np.dstack([lanes()] * 3) if channels else lanes()
    marked = blemish(rng, picture.copy())
    assert marked.shape == picture.shape
    assert np.abs(marked - picture).max() > 0.5


def test_compression_in_a_figure_leaves_ripples_along_the_sides_only(rng):
    flat = np.full((48, 64), 150, np.uint8)
    errors = np.abs([publication.compress(rng, flat)[0] - 150.0 for _ in range(60)])
    assert (errors[:, 0].max(1) > 4).sum() > 2
    assert errors[:, 16:-16, 16:-16].max() <= 4
