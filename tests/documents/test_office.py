import zipfile

import docx
import numpy as np
import pptx
import pytest
from docx.oxml.ns import qn
from pptx.util import Pt

from tools.fixtures.manuscripts import float_in_word, png
from urn_jax.core.boxes import Box
from urn_jax.core.errors import InputError
from urn_jax.documents import limits
from urn_jax.documents.collages import touching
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


def test_a_damaged_picture_is_named_and_the_rest_are_read(pixels, tmp_path):
    document = docx.Document()
    for picture in (pixels, 255 - pixels):
        document.add_picture(png(picture))
    first = next(iter(document.part.package.image_parts))
    first._blob = first.blob[:500]
    document.save(tmp_path / "a.docx")
    damaged, sound = read_pages(str(tmp_path / "a.docx"))
    assert "word/media/image1.png: image file is truncated" in damaged.unreadable[0].reason
    np.testing.assert_array_equal(sound.figures[0].pixels, 255 - pixels)


def test_no_picture_of_a_word_file_goes_unmentioned(pixels, tmp_path):
    document = docx.Document()
    document.sections[0].header.paragraphs[0].add_run().add_picture(png(pixels))
    box = float_in_word(document.add_paragraph(), 0, 0, 300, 300).find(".//{*}txbxContent")
    for rows in (20, 30):
        document.add_picture(png(pixels[:rows]))
        box.append(document.paragraphs[-1]._p)
    document.add_picture(png(pixels[:40]))
    document.paragraphs[-1].runs[0].element.tag = qn("w:del")
    document.save(tmp_path / "a.docx")
    *pages, rest = read_pages(str(tmp_path / "a.docx"))
    assert [[len(f.pixels) for f in page.figures] for page in pages] == [[20], [30], [60]]
    assert ["deleted or unused" in part.reason for part in rest.unreadable] == [True]


def test_pictures_in_one_line_are_neither_strips_nor_touching(pixels, tmp_path):
    document = docx.Document()
    run = document.add_paragraph().add_run()
    for picture in (pixels, 255 - pixels):
        run.add_picture(png(picture), Pt(150))
    document.save(tmp_path / "a.docx")
    (page,) = read_pages(str(tmp_path / "a.docx"))
    assert (len(page.figures), touching(page.figures)) == (2, [])


def test_no_picture_of_a_deck_goes_unmentioned(pixels, tmp_path):
    deck = pptx.Presentation()
    slide = deck.slides.add_slide(deck.slide_layouts[8])
    placed = slide.placeholders[1].insert_picture(png(pixels))
    slide.shapes.add_picture(png(pixels[:20]), Pt(-500), 0)
    slide.shapes.add_picture(png(pixels[:30]), 0, 0).element[0][0].set("hidden", "1")
    slide.notes_slide.part.get_or_add_image_part(png(pixels[:40]))
    deck.slide_master.part.get_or_add_image_part(png(pixels[:50]))
    deck.save(tmp_path / "a.pptx")
    page, rest = read_pages(str(tmp_path / "a.pptx"))
    assert page.figures[0].place[:2] == pytest.approx((placed.left.pt, placed.top.pt), abs=3)
    assert ["not shown" in part.reason for part in page.unreadable] == [True, True]
    notes, master = (part.reason for part in rest.unreadable)
    assert "the notes" in notes
    assert "a slide master" in master


@pytest.mark.parametrize(("alignment", "left"), [(0, 0), (1, 166), (2, 332)])
def test_a_shape_in_word_lies_over_its_paragraphs_picture(pixels, tmp_path, alignment, left):
    document = docx.Document()
    document.styles["Normal"].paragraph_format.alignment = alignment
    document.add_picture(png(pixels), Pt(100))
    float_in_word(document.paragraphs[-1], left + 30, 10, 40, 20, fill="FF0000")
    document.save(tmp_path / "a.docx")
    ((_, (found,), _),) = read_pages(str(tmp_path / "a.docx"))
    red = (found.as_shown(Box.around(pixels)) == (255, 0, 0)).all(-1)
    assert Box.bounding(red) == pytest.approx((30, 10, 70, 30), abs=1)


def test_bad_files_are_named(tmp_path, monkeypatch):
    docx.Document().save(tmp_path / "unpacked.docx")
    (tmp_path / "truncated.docx").write_bytes((tmp_path / "unpacked.docx").read_bytes()[:5000])
    (tmp_path / "encrypted.pptx").write_bytes(b"\xd0\xcf\x11\xe0" + bytes(600))
    zipfile.ZipFile(tmp_path / "damaged.pptx", "w").close()
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 1000)
    for path in tmp_path.iterdir():
        with pytest.raises(InputError, match=f"{path}: .*{path.stem}"):
            next(read_pages(str(path)))
