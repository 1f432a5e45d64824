import itertools

import docx
import pptx
import pytest
from pptx.util import Pt

from tools.fixtures.manuscripts import Pdf, blot, float_in_word, png
from urn_jax.core.boxes import Box
from urn_jax.documents.figures import read_pages
from urn_jax.documents.labels.captions import label_of

SENTENCE = "the cells were then lysed and probed as described above"
PROSE = "\n".join([SENTENCE] * 10)
PICTURE = blot(0, (200, 440))  # 220×100 points in a PDF.


def labels(path):
    figures = (figure for page in read_pages(str(path)) for figure in page.figures)
    return [figure.label_of(Box.around(figure.pixels)) for figure in figures]


@pytest.mark.parametrize(
    ("text", "label"),
    [
        ("Figure 4. Loss of p53", "Figure 4"),
        ("FIG. 12. (A) Blots", "Figure 12"),
        ("Fig 3 | mTOR signals", "Figure 3"),
        ("Fig. 1 p53 is induced", "Figure 1"),
        ("Fig. 2 a Western blot", "Figure 2"),
        ("Figure\N{NO-BREAK SPACE}5", "Figure 5"),
        ("Figure 5B", "Figure 5B"),
        ("Figure 2.3: Blots", "Figure 2.3"),
        ("Figure S2: Controls", "Figure S2"),
        ("Supplementary Fig. 2 Controls", "Figure S2"),
        ("S2 Fig. Controls", "Figure S2"),
        ("Extended Data Fig. 7 | Controls", "Extended Data Figure 7"),
        ("Figure 2—figure supplement 1. Controls", "Figure 2—figure supplement 1"),
        ("Fig. 5 (See legend on next page.)", "Figure 5"),
        ("Figure 4 shows that", None),
        ("Figure 2, B and C. For", None),
        ("Fig. 3A). Thus", None),
        ("Figure 4C are listed", None),
        ("Figures 1 and 2", None),
        ("Figure 1—source data 1. Counts", None),
        ("As in Figure 4. The", None),
    ],
)
def test_captions_are_told_from_references(text, label):
    assert label_of(text) == label


def caption(number):
    return f"Figure {number}. Loss of the kinase\n{SENTENCE}"


def legend(pdf, number, left, top):
    return pdf.text(caption(number), left, top)


def at(pdf, left, top):
    return pdf.image(PICTURE, left, top)


LAYOUTS = {
    "below": (
        lambda p: [at(p, 50, 80) + legend(p, 1, 50, 190) + at(p, 50, 240) + legend(p, 2, 50, 350)],
        [1, 2],
    ),
    "above": (
        lambda p: [legend(p, 1, 50, 80) + at(p, 50, 110) + legend(p, 2, 50, 230) + at(p, 50, 260)],
        [1, 2],
    ),
    "beside": (
        lambda p: [at(p, 50, 80) + legend(p, 1, 290, 80) + at(p, 50, 240) + legend(p, 2, 290, 240)],
        [1, 2],
    ),
    "two columns": (
        lambda p: [
            at(p, 50, 80) + at(p, 310, 150) + legend(p, 3, 310, 260) + legend(p, 2, 50, 190)
        ],
        [2, 3],
    ),
    "on the facing page": (
        lambda p: [
            p.text(PROSE, 50, 80),
            at(p, 50, 80),
            legend(p, 1, 50, 80) + p.text(PROSE, 50, 130),
        ],
        [1],
    ),
    "each overleaf": (
        lambda p: [
            at(p, 50, 80),
            legend(p, 1, 50, 80) + p.image(blot(1, (600, 900)), 50, 130),
            legend(p, 2, 50, 80),
        ],
        [1, 2],
    ),
    "listed apart": (
        lambda p: [legend(p, 1, 50, 80) + legend(p, 2, 50, 130), "", at(p, 50, 80), at(p, 50, 80)],
        [1, 2],
    ),
    "more pages than legends": (
        lambda p: [legend(p, 1, 50, 80) + legend(p, 2, 50, 130), *[at(p, 50, 80)] * 3],
        [None] * 3,
    ),
    "a legend is missing": (
        lambda p: [legend(p, 2, 50, 80) + legend(p, 3, 50, 130), *[at(p, 50, 80)] * 2],
        [None] * 2,
    ),
    "a logo and a picture in the text": (
        lambda p: [
            p.image(blot(1, (40, 80)), 50, 15)
            + at(p, 50, 80)
            + p.text(PROSE, 50, 190)
            + at(p, 50, 320)
            + legend(p, 4, 50, 430)
        ],
        [None, None, 4],
    ),
    "only a reference": (
        lambda p: [at(p, 50, 80) + p.text(f"{SENTENCE} in\nFigure 2. The {PROSE}", 50, 190)],
        [None],
    ),
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_a_pdfs_pictures_get_their_captions_label(tmp_path, name):
    (draw, expected), pdf = LAYOUTS[name], Pdf()
    for content in draw(pdf):
        pdf.page(content)
    assert labels(pdf.save(tmp_path / "a.pdf")) == [n and f"Figure {n}" for n in expected]


@pytest.mark.parametrize("rotation", [0, 90, 270])
def test_a_landscape_page_is_read_along_its_text(tmp_path, rotation):
    pdf = Pdf()
    stack = (
        at(pdf, 50, top) + pdf.text(f"Figure {n}. {PROSE}", 50, top + 110)
        for n, top in ((1, 80), (2, 330))
    )
    pdf.page("".join(stack), Rotate=rotation)
    assert labels(pdf.save(tmp_path / "a.pdf")) == ["Figure 1", "Figure 2"]


@pytest.mark.parametrize(
    ("printed", "shift", "expected"),
    [("ABCD", 0, "ABCD"), ("abcd", 0, "abcd"), ("AB D", 0, ""), ("ABCD", 118, "")],
    ids=["capitals", "small", "one is no text", "below their panels"],
)
def test_letters_name_panels_where_they_leave_no_doubt(tmp_path, printed, shift, expected):
    pdf, content = Pdf(), ""
    for letter, (top, left) in zip(printed, itertools.product((100, 250), (60, 320)), strict=True):
        content += pdf.text(letter, left - 10, top - 15 + shift, 12) + at(pdf, left, top)
        content += pdf.text("C", left + 50, top - 9, 7)
    pdf.page(content + legend(pdf, 3, 50, 380))
    found = labels(pdf.save(tmp_path / "a.pdf"))
    assert found == [f"Figure 3{letter}" for letter in expected or [""] * 4]


@pytest.mark.parametrize(
    ("ending", "expected"),
    [("(B) Cells (at 37 C/h).", "AB"), ("(C) Cells.", ""), ("C-F) Cells.", ""), ("(C and D)", "")],
)
def test_no_letter_is_given_if_the_caption_names_one_that_is_no_text(tmp_path, ending, expected):
    pdf = Pdf()
    content = pdf.text("A", 50, 85, 12) + at(pdf, 60, 100) + pdf.text("B", 310, 85, 12)
    content += at(pdf, 320, 100) + pdf.text(f"Figure 1. (A) Blots. {ending}", 50, 230, 9)
    found = labels(pdf.page(content).save(tmp_path / "a.pdf"))
    assert found == [f"Figure 1{letter}" for letter in expected or [""] * 2]


def test_a_box_in_one_picture_gets_the_letter_printed_over_it(tmp_path):
    pdf = Pdf()
    letters = pdf.text("A", 52, 82, 12) + pdf.text("B", 160, 82, 12)
    (page,) = read_pages(
        pdf.page(at(pdf, 50, 80) + letters + legend(pdf, 1, 50, 190)).save(tmp_path / "a.pdf")
    )
    boxes = Box(20, 40, 200, 90), Box(240, 40, 420, 90), Box(20, 40, 420, 90)
    assert [page.figures[0].label_of(box) for box in boxes] == [
        "Figure 1A",
        "Figure 1B",
        "Figure 1",
    ]


@pytest.mark.parametrize(
    ("flow", "expected"),
    [
        ("text * 1 text * * 2 text", "1 2 2"),
        ("1 * 2 * text", "1 2"),
        ("1 text * 2 text *", "1 2"),
        ("text 1 * 1 2 * 2", "1 2"),
        ("text 1 text 2 text * *", "1 2"),
        ("1 2 text 1 * 2 *", "1 2"),
        ("* text * 1", "- 1"),
        ("A * B * 1", "1A 1B"),
        ("* A * B 1", "1A 1B"),
        ("text 1 * 2 text", "-"),
        ("* 1 2 3", "-"),
        ("1 2 * * *", "- - -"),
    ],
)
def test_a_word_files_pictures_get_their_captions_label(tmp_path, flow, expected):
    """A star is a picture, and a number is a caption."""
    document = docx.Document()
    for word in flow.split():
        if word == "*":
            document.add_picture(png(PICTURE))
        else:
            document.add_paragraph(caption(word) if word.isdigit() else word.replace("text", PROSE))
    document.save(tmp_path / "a.docx")
    assert labels(tmp_path / "a.docx") == [
        None if n == "-" else f"Figure {n}" for n in expected.split()
    ]


def test_captions_and_letters_may_float_in_word(tmp_path):
    document = docx.Document()
    paragraph = document.add_paragraph()
    for left, letter in ((0, "A"), (200, "B")):
        paragraph.add_run().add_picture(png(PICTURE), Pt(200))
        float_in_word(paragraph, left, -10, 30, 30, fill=None, text=letter)
    float_in_word(paragraph, 0, 100, 400, 30, fill=None, text="Figure 6. Blots")
    document.save(tmp_path / "a.docx")
    assert labels(tmp_path / "a.docx") == ["Figure 6A", "Figure 6B"]


def test_slides_get_labels_from_titles_boxes_and_notes(tmp_path):
    deck = pptx.Presentation()

    def slide(*texts):
        added = deck.slides.add_slide(deck.slide_layouts[5])
        for left in (60, 380):
            added.shapes.add_picture(png(PICTURE), Pt(left), Pt(300), Pt(220))
        for words, left, top in texts:
            added.shapes.add_textbox(Pt(left), Pt(top), Pt(220), Pt(30)).text = words
        return added

    slide(("A", 40, 270), ("B", 360, 270)).shapes.title.text = "Fig. 1"
    slide((caption(2), 60, 410), (caption(3), 380, 410))
    slide().notes_slide.notes_text_frame.text = "Supplementary Figure 1. Controls"
    slide().shapes.title.text = "Thank you"
    deck.save(tmp_path / "a.pptx")
    expected = [f"Figure {name}" for name in ("1A", "1B", "2", "3", "S1", "S1")]
    assert labels(tmp_path / "a.pptx") == [*expected, None, None]


def test_an_image_files_label_is_its_name(tmp_path):
    (tmp_path / "fig 2b.png").write_bytes(png(PICTURE).getvalue())
    assert labels(tmp_path / "fig 2b.png") == ["fig 2b.png"]
