"""The checks judge a blot as its page shows it."""

import cv2
import docx
import numpy as np
import pptx
import pytest
from pptx.dml.color import RGBColor
from pptx.enum.shapes import MSO_CONNECTOR, MSO_SHAPE
from pptx.util import Pt

from tools.fixtures.manuscripts import Pdf, blot, float_in_word, png, spliced
from urn_jax import Detector
from urn_jax.core.boxes import Box
from urn_jax.panels.finder import Layout, Panel
from urn_jax.screening.checks.covered import CoveredCheck
from urn_jax.screening.checks.pieces import PiecesCheck
from urn_jax.screening.checks.reuse import ReuseCheck
from urn_jax.screening.checks.splice import SpliceCheck
from urn_jax.screening.findings import Finding, NotScreened
from urn_jax.screening.screen import screening

# Every blot lies at (50, 50), with 220×48 pixels of half a point. A junction is at x = 105.
SPLICED, PRISTINE = spliced(3), blot(1)
_, _, (BAND_X, BAND_Y), _ = cv2.minMaxLoc(cv2.blur(PRISTINE[:, 60:160, 0], (15, 5)))
BAND = Box(-7, -4, 7, 4).within(Box(80 + BAND_X // 2, 50 + BAND_Y // 2, 0, 0))
OVER_BAND = BAND.x0, BAND.y0, BAND.width, BAND.height


@pytest.fixture(autouse=True)
def every_picture_is_one_blot(monkeypatch):
    def find_panels(pixels):
        return Layout([Panel(Box.around(pixels), "blot")], [])

    for module in ("pages", "checks.pieces"):
        monkeypatch.setattr(f"urn_jax.screening.{module}.find_panels", find_panels)


@pytest.fixture(scope="module")
def screen():
    detector = Detector.load()

    def run(path, checks=(SpliceCheck, PiecesCheck, CoveredCheck)):
        with screening(detector, checks=checks) as running:
            results = [result for page in running.file(str(path)) for result in page.results]
            return [*results, *running.finish()]

    return run


def kinds(results):
    return [result.kind for result in results if isinstance(result, Finding)]


def line(x, top=50, bottom=74, style="0 G 1 w"):
    return f"q {style} {x} {800 - top} m {x} {800 - bottom} l S Q "


OVER_A_SPLICE = {
    "nothing": (lambda pdf: "", ["splice"]),
    "line": (lambda pdf: line(105), []),
    "hairline a little aside": (lambda pdf: line(106, style="0 G 0 w"), []),
    "dashes": (lambda pdf: line(105, style="0 G [3 3] 0 d"), []),
    "white gap": (lambda pdf: pdf.box(103, 48, 4, 30), []),
    "line as a picture": (lambda pdf: pdf.image(np.zeros((24, 1), "u1"), 104.5, 50, 1), []),
    "line elsewhere": (lambda pdf: line(75), ["splice"]),
    "tick": (lambda pdf: line(105, 46, 52), ["splice"]),
    "frame": (lambda pdf: "0 G 1 w 50 726 110 24 re S", ["splice"]),
    "invisible line": (lambda pdf: f"/Multiply gs {line(105, style='1 G 1 w')}", ["splice"]),
    "box over one half": (lambda pdf: pdf.box(105, 45, 75, 35), ["covered"]),
}


@pytest.mark.parametrize("name", OVER_A_SPLICE)
def test_only_a_line_along_a_junction_declares_it(screen, tmp_path, name):
    (drawing, expected), pdf = OVER_A_SPLICE[name], Pdf()
    path = pdf.page(pdf.image(SPLICED) + drawing(pdf)).save(tmp_path / "a.pdf")
    assert kinds(screen(path)) == expected


def test_a_line_beneath_the_picture_declares_nothing(screen, tmp_path):
    pdf = Pdf()
    path = pdf.page(line(105) + pdf.image(SPLICED)).save(tmp_path / "a.pdf")
    assert kinds(screen(path)) == ["splice"]


OVER_A_BLOT = {
    "white box": (lambda pdf: pdf.box(*OVER_BAND), True),
    "black box": (lambda pdf: pdf.box(*OVER_BAND, 0), True),
    "box like the membrane": (lambda pdf: pdf.box(*OVER_BAND, np.median(PRISTINE) / 255), True),
    "flat picture": (lambda pdf: pdf.image(np.full((16, 28), 190, "u1"), *BAND[:2]), True),
    "tint": (lambda pdf: f"/Half gs {pdf.box(*OVER_BAND)}", False),
    "lettering": (lambda pdf: pdf.text("Actin 42 kDa", *BAND[:2]), False),
    "arrowhead": (lambda pdf: f"{BAND.x0} 734 m {BAND.x0} 742 l {BAND.x0 + 8} 738 l f", False),
    "frame": (lambda pdf: "0 G 3 w 50 726 110 24 re S", False),
    "trimmed edges": (lambda pdf: pdf.box(40, 40, 140, 13) + pdf.box(156, 40, 20, 50), False),
}


@pytest.mark.parametrize("name", OVER_A_BLOT)
def test_only_an_opaque_shape_covers_a_band(screen, tmp_path, name):
    (drawing, is_covered), pdf = OVER_A_BLOT[name], Pdf()
    results = screen(pdf.page(pdf.image(PRISTINE) + drawing(pdf)).save(tmp_path / "a.pdf"))
    assert kinds(results) == ["covered"] * is_covered
    for found in (result for result in results if isinstance(result, Finding)):
        assert found.cover.sum() == pytest.approx(4 * BAND.area, rel=0.15)
        assert np.ptp(found.shown[found.cover]) < np.ptp(found.pixels[found.cover])


@pytest.mark.parametrize("by_picture", [False, True])
def test_a_blot_that_is_wholly_hidden_is_listed_and_not_flagged(screen, tmp_path, by_picture):
    pdf = Pdf()
    cover = pdf.image(PRISTINE) if by_picture else pdf.box(40, 40, 150, 50)
    results = screen(pdf.page(pdf.image(SPLICED) + cover).save(tmp_path / "a.pdf"))
    assert kinds(results) == ([] if by_picture else ["covered"])
    assert any(isinstance(r, NotScreened) and "not shown" in r.reason for r in results)


@pytest.mark.parametrize(("hidden", "expected"), [(False, ["reuse"]), (True, [])])
def test_a_copy_that_the_page_does_not_show_is_no_repeat(screen, tmp_path, hidden, expected):
    pdf = Pdf()
    content = pdf.image(PRISTINE) + pdf.image(PRISTINE, top=300) + hidden * pdf.box(40, 40, 150, 50)
    assert kinds(screen(pdf.page(content).save(tmp_path / "a.pdf"), [ReuseCheck])) == expected


def test_pieces_count_unless_they_are_divided_or_cut_from_one_picture(screen, tmp_path):
    def found(make):
        pdf = Pdf()
        return kinds(screen(pdf.page(make(pdf)).save(tmp_path / "a.pdf")))

    def halves(pdf, zoom):
        right = cv2.resize(SPLICED[:, 110:] // 8 * 7, None, None, zoom, zoom)
        return pdf.image(SPLICED[:, :110]) + pdf.image(right, 105, pitch=0.5 / zoom)

    def patched(pdf, source):
        return pdf.image(PRISTINE) + pdf.image(source[8:40, 60:160], 80, 54)

    for zoom in (1, 2):
        assert found(lambda pdf, zoom=zoom: halves(pdf, zoom)) == ["separate_pieces"]
        assert found(lambda pdf, zoom=zoom: halves(pdf, zoom) + line(105)) == []
    assert found(lambda pdf: patched(pdf, blot(4))) == ["separate_pieces"]
    assert found(lambda pdf: patched(pdf, PRISTINE)) == []


def slide(path, pixels, draw):
    deck = pptx.Presentation()
    shapes = deck.slides.add_slide(deck.slide_layouts[6]).shapes
    shapes.add_picture(png(pixels), Pt(50), Pt(50), Pt(110))
    draw(shapes)
    deck.save(path)
    return path


def test_shapes_on_a_slide(screen, tmp_path):
    def found(pixels, draw):
        return kinds(screen(slide(tmp_path / "a.pptx", pixels, draw)))

    def divide(x):
        return lambda shapes: shapes.add_connector(MSO_CONNECTOR.STRAIGHT, *map(Pt, (x, 50, x, 74)))

    def shape(shapes, kind=MSO_SHAPE.RECTANGLE):
        return shapes.add_shape(kind, *map(Pt, OVER_BAND))

    def grey_oval(shapes):
        (fill := shape(shapes.add_group_shape().shapes, MSO_SHAPE.OVAL).fill).solid()
        fill.fore_color.rgb = RGBColor(190, 190, 190)

    def arrow_on_nothing(shapes):
        layer = cv2.arrowedLine(np.zeros((48, 220, 4), "u1"), (5, 5), (30, 20), (0, 0, 0, 255))
        shapes.add_picture(png(layer), Pt(50), Pt(50), Pt(110))

    assert found(SPLICED, divide(105)) == []
    assert found(SPLICED, divide(75)) == found(SPLICED, arrow_on_nothing) == ["splice"]
    assert found(PRISTINE, shape) == found(PRISTINE, grey_oval) == ["covered"]
    assert found(PRISTINE, lambda shapes: shape(shapes).fill.background()) == []
    assert found(PRISTINE, lambda shapes: shapes.add_textbox(*map(Pt, OVER_BAND))) == []


def test_shapes_in_word(screen, tmp_path):
    def found(pixels, *place, **options):
        document = docx.Document()
        document.add_picture(png(pixels), Pt(110))
        float_in_word(document.paragraphs[-1], *place, **options)
        document.save(tmp_path / "a.docx")
        return kinds(screen(tmp_path / "a.docx"))

    assert found(SPLICED, 55, 0, 0, 24, shape="line", fill="000000") == []
    assert found(SPLICED, 25, 0, 0, 24, shape="line", fill="000000") == ["splice"]
    assert found(PRISTINE, BAND.x0 - 50, BAND.y0 - 50, BAND.width, BAND.height) == ["covered"]
