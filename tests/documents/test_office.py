import zipfile

import docx
import numpy as np
import pptx
import pytest
from pptx.util import Pt

from tools.fixtures.manuscripts import png
from urn_jax.core.errors import InputError
from urn_jax.documents import limits
from urn_jax.documents.figures import read_pages


@pytest.fixture
def pixels(rng):
    return rng.integers(256, size=(60, 100, 3), dtype=np.uint8)


def test_word_pictures_come_in_reading_order(pixels, tmp_path):
    document = docx.Document()
    document.add_picture(png(pixels))
    document.add_table(1, 1).cell(0, 0).paragraphs[0].add_run().add_picture(png(pixels[:20]))
    document.add_picture(png(255 - pixels))
    document.save(tmp_path / "a.Docx")
    pages = list(read_pages(str(tmp_path / "a.Docx")))
    assert [page.number for page in pages] == [None] * 3
    for page, expected in zip(pages, (pixels, pixels[:20], 255 - pixels), strict=True):
        np.testing.assert_array_equal(page.figures[0].pixels, expected)


def test_slides_are_cropped_turned_and_grouped(pixels, tmp_path):
    deck = pptx.Presentation()
    first, second = (deck.slides.add_slide(deck.slide_layouts[6]).shapes for _ in range(2))
    cropped = first.add_picture(png(pixels), Pt(100), Pt(100), Pt(70), Pt(30))
    cropped.crop_left, cropped.crop_right, cropped.crop_bottom, cropped.rotation = 0.1, 0.2, 0.5, 90
    group = second.add_group_shape()
    group.shapes.add_picture(png(pixels), Pt(10), Pt(10), Pt(100), Pt(60))
    group.left, group.width = Pt(200), Pt(50)
    deck.save(tmp_path / "a.pptx")
    (one,), (two,) = (page.figures for page in read_pages(str(tmp_path / "a.pptx")))
    np.testing.assert_array_equal(one.pixels, np.rot90(pixels[:30, 10:80], -1))
    assert one.place == pytest.approx((120, 80, 150, 150))
    assert two.place == pytest.approx((200, 10, 250, 70))


def test_a_metafile_is_not_passed_over(pixels, tmp_path):
    document = docx.Document()
    document.add_picture(png(pixels))
    document.save(tmp_path / "a.docx")
    with (
        zipfile.ZipFile(tmp_path / "a.docx") as old,
        zipfile.ZipFile(tmp_path / "b.docx", "w") as new,
    ):
        for name in old.namelist():
            new.writestr(name.replace(".png", ".emf"), old.read(name).replace(b".png", b".emf"))
    (page,) = read_pages(str(tmp_path / "b.docx"))
    assert page.unreadable[0].reason.startswith("EMF pictures are not read")


def test_bad_files_are_named(tmp_path, monkeypatch):
    docx.Document().save(tmp_path / "unpacked.docx")
    (tmp_path / "truncated.docx").write_bytes((tmp_path / "unpacked.docx").read_bytes()[:5000])
    (tmp_path / "encrypted.pptx").write_bytes(b"\xd0\xcf\x11\xe0" + bytes(600))
    zipfile.ZipFile(tmp_path / "damaged.pptx", "w").close()
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 1000)
    for path in tmp_path.iterdir():
        with pytest.raises(InputError, match=f"{path}: .*{path.stem}"):
            next(read_pages(str(path)))
