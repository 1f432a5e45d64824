import numpy as np
import pikepdf
import pypdfium2
import pytest
from pikepdf import Name

from tools.fixtures.manuscripts import Pdf
from urn_jax.core.errors import InputError
from urn_jax.documents import limits
from urn_jax.documents.figures import read_pages


@pytest.fixture
def pixels(rng):
    return rng.integers(256, size=(60, 100, 3), dtype=np.uint8)


@pytest.fixture
def pdf():
    return Pdf()


def figures(pdf, tmp_path):
    return [f for page in read_pages(pdf.save(tmp_path / "a.PDF")) for f in page.figures]


def test_pixels_are_the_stored_ones(pdf, pixels, tmp_path):
    (found,) = figures(pdf.page(pdf.image(pixels, 30, 70, pitch=0.37)), tmp_path)
    np.testing.assert_array_equal(found.pixels, pixels)
    assert found.place == pytest.approx((30, 70, 67, 92.2), abs=0.01)


def test_colour_spaces_and_soft_masks(pdf, pixels, tmp_path):
    grey, palette = pixels[..., 0].copy(), pixels.reshape(-1, 3)[:256]
    content = pdf.image(grey, ColorSpace=[Name.Indexed, Name.DeviceRGB, 255, palette.tobytes()])
    content += pdf.image(0 * grey, top=200, SMask=pdf.stream(255 - grey))
    content += pdf.image(np.dstack([0 * pixels, 255 - grey]), top=400)
    indexed, masked, cmyk = figures(pdf.page(content), tmp_path)
    np.testing.assert_array_equal(indexed.pixels, palette[grey])
    np.testing.assert_allclose(masked.pixels[..., 1], grey, atol=1)
    assert np.corrcoef(cmyk.pixels[..., 1].ravel(), grey.ravel())[0, 1] > 0.995


@pytest.mark.parametrize("rotation", [0, 90, 180, 270])
@pytest.mark.parametrize("turn", ["1 0 0 1 0 0", "-1 0 0 1 400 0", "0 1 -1 0 900 300"])
def test_layout_agrees_with_a_rendering(pdf, pixels, tmp_path, rotation, turn):
    """A picture that a clip, a form's box and the page's box each crop, in a turned form."""
    pixels = pixels.repeat(2, 0).repeat(2, 1)
    inner = f"q 60 640 500 100 re W n {pdf.image(pixels, 50, 50, pitch=1)} Q"
    form = pdf.form(inner, BBox=[0, 0, 230, 800], Matrix=[1, 0, 0, 1, 10, -20])
    pdf.page(f"q {turn} cm {form} Q", Rotate=rotation, CropBox=[80, 20, 600, 790])
    (found,) = figures(pdf, tmp_path)
    page = pypdfium2.PdfDocument(tmp_path / "a.PDF")[0].render(rev_byteorder=True).to_numpy()
    rows, columns = np.nonzero((page[..., :3] < 255).any(-1))
    place = columns.min(), rows.min(), columns.max() + 1, rows.max() + 1
    assert found.place == pytest.approx(place, abs=0.01)
    np.testing.assert_array_equal(found.pixels, page[place[1] : place[3], place[0] : place[2], :3])


@pytest.mark.parametrize(
    ("axis", "thickness", "overlap"), [(0, 25, 0), (1, 30, 0), (0, 1, 0), (0, 25, 1)]
)
def test_strips_are_joined(pdf, pixels, tmp_path, axis, thickness, overlap):
    content = ""
    for start in reversed(range(0, pixels.shape[axis], thickness)):
        strip = pixels.swapaxes(0, axis)[start : start + thickness + overlap].swapaxes(0, axis)
        content += pdf.image(strip, 50 + 0.24 * start * axis, 50 + 0.24 * start * (1 - axis), 0.24)
    (found,) = figures(pdf.page(content), tmp_path)
    np.testing.assert_array_equal(found.pixels, pixels)


def test_neighbours_with_a_gap_or_another_resolution_stay_apart(pdf, pixels, tmp_path):
    content = pdf.image(pixels) + pdf.image(pixels, top=82)
    content += pdf.image(pixels.repeat(2, 0).repeat(2, 1), top=112, pitch=0.25)
    assert len(figures(pdf.page(content), tmp_path)) == 3


def test_an_undecodable_picture_is_not_passed_over(pdf, pixels, tmp_path):
    pdf.page(pdf.image(pixels, Filter=Name.DCTDecode))
    (page,) = read_pages(pdf.save(tmp_path / "a.pdf"))
    assert (page.figures, len(page.unreadable)) == ([], 1)


def test_bad_files_are_named(pdf, pixels, tmp_path, monkeypatch):
    pdf.page(pdf.image(pixels)).page("")
    pdf.save(tmp_path / "encrypted.pdf", encryption=pikepdf.Encryption(user="u", owner="o"))
    pdf.save(tmp_path / "pages.pdf", linearize=True)
    (tmp_path / "truncated.pdf").write_bytes((tmp_path / "pages.pdf").read_bytes()[:9000])
    (tmp_path / "not a PDF.pdf").write_text("<html>")
    huge = Pdf()
    huge.page(huge.image(pixels, Width=60_000, Height=60_000)).save(tmp_path / "limit.pdf")
    monkeypatch.setattr(limits, "MAX_PAGES", 1)
    for path in tmp_path.iterdir():
        with pytest.raises(InputError, match=f"{path}: .*{path.stem}"):
            next(read_pages(str(path)))
