"""The paper's equations, written out directly."""

import math

import numpy as np
import pytest
import scipy.fft
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image

from tools.fixtures.photos import photo
from urn_jax.core.images import read_image
from urn_jax.data.degradations import jpeg
from urn_jax.matching import zernike
from urn_jax.matching.descriptors import DESCRIPTORS
from urn_jax.retrieval.hybrid import double_jpeg, ranking
from urn_jax.retrieval.index.reader import Index

RADIAL = {
    (0, 0): [1],
    (1, 1): [1, 0],
    (2, 0): [2, 0, -1],
    (2, 2): [1, 0, 0],
    (3, 1): [3, 0, -2, 0],
    (3, 3): [1, 0, 0, 0],
    (4, 0): [6, 0, -6, 0, 1],
    (4, 2): [4, 0, -3, 0, 0],
    (4, 4): [1, 0, 0, 0, 0],
    (5, 1): [10, 0, -12, 0, 3, 0],
    (5, 3): [5, 0, -4, 0, 0, 0],
    (5, 5): [1, 0, 0, 0, 0, 0],
}


def test_zernike_moments_are_eq_2_to_4(rng):
    block, expected = rng.integers(256, size=(16, 16)), np.zeros(12, complex)
    for (row, column), value in np.ndenumerate(block):
        z = complex(column - 7.5, row - 7.5) / 8
        for i, ((m, n), polynomial) in enumerate(RADIAL.items()):
            wave = np.polyval(polynomial, abs(z)) * np.exp(1j * n * np.angle(z))
            expected[i] += (m + 1) / math.pi * value * wave.conjugate() * (abs(z) <= 1) / 64
    np.testing.assert_allclose(zernike.magnitudes(block[None])[0], abs(expected), atol=1e-3)


@given(arrays(np.uint8, (16, 16)), st.integers(1, 3), st.booleans())
def test_magnitudes_ignore_quarter_turns_and_mirroring(block, turns, mirrored):
    both = np.stack([block, np.rot90(block.T if mirrored else block, turns)])
    np.testing.assert_allclose(*zernike.magnitudes(both), atol=1e-3)


@given(st.floats(0, 6.3))
def test_magnitudes_ignore_any_rotation(angle):
    y, x = np.indices((64, 64)) / 32 - 63 / 64
    blocks = [np.exp(-5 * abs(x + 1j * y - 0.4 * np.exp(1j * a)) ** 2) for a in (0, angle)]
    np.testing.assert_allclose(*zernike.magnitudes(np.stack(blocks)), atol=0.003)


@pytest.mark.parametrize("kind", ["zernike", "sift"])
def test_similarity_is_eq_10_to_13(index, kind):
    index, region = Index(index), np.zeros((160, 240), bool)
    region[40:70, 60:100] = True

    def encoded(*arguments):
        return index.vocabularies[kind].encode(DESCRIPTORS[kind](*arguments).vectors)

    pictures = [encoded(index.pixels(entry)) for entry in range(len(index))]
    query = encoded(photo(3), region, 1500)

    def matches(a, b):
        rows, columns = np.nonzero(a[0] == b[0].T)
        h = np.array([int(x).bit_count() for x in a[1][rows, 0] ^ b[1][columns, 0]])
        having = sum(np.isin(a[0][rows, 0], words) for words, _ in pictures)
        idf = np.log(len(pictures) / np.maximum(having, 1))
        return (idf * np.where(h <= 3 * 64 / 8, np.exp(-16 * h**2 / 64**2), 0)).sum()

    expected = [
        matches(query, d) / math.sqrt(matches(query, query) * matches(d, d)) for d in pictures
    ]
    found = ranking.Retriever(index).rank(kind, photo(3), region)
    np.testing.assert_allclose(found.similarities, np.take(expected, found.entries), rtol=1e-6)
    assert found.entries[0] == np.argmax(expected)
    assert index.origin(found.entries[0]).path.endswith("/3.png")


@pytest.mark.parametrize(
    ("first", "sure", "unsure"),
    [(7, 5, 6), (11, 7, 8), (12, 9, 10), (19, 15, 16), (31, 26, 27), (1000, 869, 870)],
)
def test_certainty_is_eq_14_with_table_1(first, sure, unsure):
    assert (ranking.is_unsure(first, sure), ranking.is_unsure(first, unsure)) == (False, True)
    assert ranking.is_unsure(6, 0)
    assert not ranking.is_unsure(1001, 1001)


def test_block_transform_is_the_dct(rng):
    plane = rng.normal(size=(17, 24)).astype(np.float32)
    expected = scipy.fft.dctn(plane[8:16, 16:], norm="ortho")
    np.testing.assert_allclose(double_jpeg.coefficients(plane)[1, 2], expected, atol=1e-5)


@pytest.mark.parametrize(
    ("first", "second", "period"), [(6, 2, 3), (5, 2, 5), (4, 4, 1), (1e-3, 3, 1)]
)
def test_period_of_two_quantisations(rng, first, second, period):
    twice = np.rint(
        np.rint(rng.laplace(0, 25, 3000) / first) * first / second + rng.normal(0, 0.1, 3000)
    )
    assert double_jpeg.period(np.bincount(np.abs(twice).astype(int), minlength=49)[:49]) == period


@pytest.mark.parametrize(("quality", "shift"), [(60, 0), (None, 0), (92, 0), (60, 3)])
def test_the_localizer_answers_only_where_it_has_evidence(quality, shift, tmp_path):
    host, truth = photo(1, (256, 384)), np.zeros((256, 384), bool)
    image = np.roll(jpeg(host, quality), (shift, shift), (0, 1)) if quality else host
    truth[60:170, 100:230] = True
    image[truth] = photo(2, (256, 384))[truth]
    Image.fromarray(image).save(path := str(tmp_path / "a.jpg"), quality=92)
    found = double_jpeg.localize(read_image(path), double_jpeg.quantisation_of(path))
    if (quality, shift) == (60, 0):
        assert (found & truth).sum() / (found | truth).sum() > 0.8
    else:
        assert found is None
