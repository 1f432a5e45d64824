import functools
import itertools

import numpy as np
import pikepdf
import pypdfium2
import pytest
from pikepdf import Name

from tools.fixtures.manuscripts import Pdf, blot
from urn_jax.core.boxes import Box
from urn_jax.core.errors import InputError
from urn_jax.documents import limits
from urn_jax.documents.collages import collage, touching
from urn_jax.documents.figures import page_picture, read_pages
from urn_jax.documents.pages import fitted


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


def test_tiles_are_joined(pdf, rng, tmp_path):
    pixels, content = rng.integers(256, size=(90, 100, 3), dtype=np.uint8), ""
    for top, left in itertools.product(range(0, 90, 30), range(0, 100, 34)):
        content += pdf.image(pixels[top : top + 30, left : left + 34], 50 + left / 2, 50 + top / 2)
    (found,) = figures(pdf.page(content), tmp_path)
    np.testing.assert_array_equal(found.pixels, pixels)
    assert {(j.x0, j.y0) for j in found.joins if not j.width} == {(34, 0), (68, 0)}
    assert {j.y0 for j in found.joins if not j.height} == {30, 60}


def stamp(pdf, content, **entries):
    appearance = {"/N": pdf.drawing(content, BBox=[50, 720, 100, 750])}
    return pikepdf.Dictionary(
        Subtype=Name.Stamp, Rect=[200, 500, 300, 560], AP=appearance, **entries
    )


def in_pattern(pdf, content):
    cell = {"BBox": [50, 720, 100, 750], "XStep": 50, "YStep": 30, "Matrix": [2, 0, 0, 2, 0, 0]}
    return f"q .5 0 0 1 0 0 cm {pdf.pattern(content, **cell)} 400 480 200 60 re f Q"


HOLDERS = {
    "stamp": lambda pdf, image: pdf.page("2 0 0 2 0 0 cm", Annots=[stamp(pdf, image)]),
    "pattern": lambda pdf, image: pdf.page(in_pattern(pdf, image)),
    "pattern in a form": lambda pdf, image: pdf.page(
        pdf.form(in_pattern(pdf, image), Matrix=[1, 0, 0, 1, 30, -70])
    ),
    "deep forms": lambda pdf, image: pdf.page(
        functools.reduce(lambda inner, _: pdf.form(inner), range(30), image)
    ),
}


@pytest.mark.parametrize("holder", HOLDERS)
def test_a_picture_is_found_wherever_a_viewer_paints_it(pdf, pixels, tmp_path, holder):
    pixels //= 2
    (found,) = figures(HOLDERS[holder](pdf, pdf.image(pixels)), tmp_path)
    np.testing.assert_array_equal(found.pixels, pixels)
    page = pypdfium2.PdfDocument(tmp_path / "a.PDF")[0].render().to_numpy()
    assert found.place == pytest.approx(Box.bounding((page[..., :3] < 200).any(-1)), abs=1)


UNSEEN = {
    "layer": lambda pdf, px: pdf.hidden_layer() and pdf.page(f"/OC /Off BDC {pdf.image(px)} EMC"),
    "own layer": lambda pdf, px: pdf.page(pdf.image(px, OC=pdf.hidden_layer())),
    "form's layer": lambda pdf, px: pdf.page(pdf.form(pdf.image(px), OC=pdf.hidden_layer())),
    "clear": lambda pdf, px: pdf.page(pdf.image(px, SMask=pdf.stream(0 * px[..., 0]))),
    "off the page": lambda pdf, px: pdf.page(pdf.image(px, left=700)),
    "clipped": lambda pdf, px: pdf.page(f"300 300 9 9 re W n {pdf.image(px)}"),
    "hidden stamp": lambda pdf, px: pdf.page("", Annots=[stamp(pdf, pdf.image(px), F=2)]),
    "stamp's layer": lambda pdf, px: pdf.page(
        "", Annots=[stamp(pdf, pdf.image(px), OC=pdf.hidden_layer())]
    ),
}


@pytest.mark.parametrize("way", UNSEEN)
def test_a_picture_that_is_not_shown_is_listed(pdf, pixels, tmp_path, way):
    (page,) = read_pages(UNSEEN[way](pdf, pixels).save(tmp_path / "a.pdf"))
    assert page.figures == []
    assert ["not shown" in part.reason for part in page.unreadable] == [True]


def test_a_picture_painted_twice_at_one_place_is_shown_once(pdf, pixels, tmp_path):
    (page,) = read_pages(pdf.page(pdf.image(pixels) * 2).save(tmp_path / "a.pdf"))
    assert (len(page.figures), len(page.unreadable)) == (1, 1)


def test_a_texture_is_read_once_however_fine(pdf, pixels, tmp_path):
    cell = {
        "BBox": [50, 720, 100, 750],
        "XStep": 1e-3,
        "YStep": 1e-3,
        "Matrix": [0.01, 0, 0, 0.01, 0, 0],
    }
    pdf.page(f"{pdf.pattern(pdf.image(pixels), **cell)} 0 0 60 80 re f")
    (page,) = read_pages(pdf.save(tmp_path / "a.pdf"))
    assert len(page.figures) + len(page.unreadable) == 1


def test_what_cannot_be_followed_is_listed(pdf, pixels, tmp_path):
    pdf.page(functools.reduce(lambda inner, _: pdf.form(inner), range(70), pdf.image(pixels)))
    pdf.file.attachments["scan.tif"] = b"II*"
    page, rest = read_pages(pdf.save(tmp_path / "a.pdf"))
    assert "nested too deeply" in page.unreadable[0].reason
    assert "scan.tif" in rest.unreadable[0].reason


@pytest.mark.parametrize("rotation", [0, 90])
def test_a_figure_as_shown_agrees_with_a_rendering(pdf, tmp_path, rotation):
    content = pdf.box(60, 55, 20, 10, 0) + pdf.image(blot(0), pitch=1) + pdf.box(100, 40, 30, 30)
    content += (
        f"q /Half gs {pdf.box(150, 60, 30, 20, 0)} Q /Multiply gs {pdf.box(200, 60, 30, 20, 0.5)}"
    )
    note = pikepdf.Dictionary(Subtype=Name.Square, Rect=[240, 710, 260, 740], IC=[0, 0, 0])
    (found,) = figures(pdf.page(content, Rotate=rotation, Annots=[note]), tmp_path)
    page, _ = page_picture(str(tmp_path / "a.PDF"), 1, 800)
    expected = Box(*map(round, found.place)).of(page)
    np.testing.assert_allclose(found.as_shown(Box.around(found.pixels)), expected, atol=3)
    assert np.mean(expected != found.pixels) > 0.2


@pytest.mark.parametrize("turn", ["0.995 0.1 -0.1 0.995 75 0", "1 0 0 -1 0 1392", "-1 0 0 1 340 0"])
def test_a_clip_whitens_nothing_of_a_slanted_or_mirrored_picture(pdf, tmp_path, turn):
    pdf.page(f"70 690 150 25 re W n {turn} cm {pdf.image(blot(1) // 2, 50, 80, 1)}")
    (found,) = figures(pdf, tmp_path)
    assert found.pixels.max() < 128
    assert found.pixels.size > 3 * 0.95 * 150 * 25


def test_a_collage_of_slanted_and_clipped_pictures_agrees_with_a_rendering(pdf, tmp_path):
    slanted = f"q 0.995 0.1 -0.1 0.995 75 0 cm {pdf.image(blot(1) // 2, 50, 80, 1)} Q"
    pdf.page(pdf.image(blot(0), pitch=1) + f"50 690 220 30 re W n {slanted}")
    (group,) = touching(figures(pdf, tmp_path))
    found = collage(group).figure
    page, _ = page_picture(str(tmp_path / "a.PDF"), 1, 800)
    expected = fitted(Box(*map(round, found.place)).of(page), Box.around(found.pixels))
    assert np.mean(np.abs(expected.astype(int) - found.pixels) > 40) < 0.06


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
