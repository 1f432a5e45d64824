"""`urn detect`, with the weights in the package."""

import csv
import hashlib
import json
import socket

import cv2
import numpy as np
import pytest
from PIL import Image

from tests.formats import LOSSLESS
from tests.helpers import contents
from tools.fixtures.manuscripts import Pdf, blot, figure, spliced
from urn_jax.cli import main
from urn_jax.data.degradations import jpeg


@pytest.fixture
def detect(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(socket, "socket", None)

    def run(*words, status=0):
        assert main(["detect", *words, "--out", "out"]) == status
        return json.loads((tmp_path / "out/results.json").read_text())["inputs"]

    return run


def save(pixels, path):
    Image.fromarray(pixels).save(path)
    return str(path)


def test_a_splice_in_a_paper_is_found_and_placed(detect, tmp_path):
    page, boxes = figure([blot(1), spliced(3), blot(2)])
    pdf = Pdf()
    (entry,) = detect(pdf.page("").page(pdf.image(page)).save("paper.pdf"))
    assert entry["sha256"] == hashlib.sha256((tmp_path / "paper.pdf").read_bytes()).hexdigest()
    assert [(p["page"], p["flagged"]) for p in entry["panels"]] == [
        (2, False),
        (2, True),
        (2, False),
    ]
    assert entry["observations"] == []
    assert "plots, diagrams and text" in entry["not_screened"][0]["reason"]
    x0, y0, x1, y1 = (found := entry["panels"][1])["box"]
    assert found["page_box"] == pytest.approx(50 + np.array(boxes[1]) / 2, abs=2)
    mask = np.asarray(Image.open(tmp_path / "out" / found["mask"]))
    assert (mask.shape, set(mask.ravel())) == ((y1 - y0, x1 - x0), {0, 255})
    assert x0 + np.median(np.nonzero(mask)[1]) == pytest.approx(boxes[1].x0 + 110, abs=2)
    first = contents(tmp_path / "out")
    detect("paper.pdf")
    changed = {path.name for path, _ in contents(tmp_path / "out").items() ^ first.items()}
    assert changed <= {".urn-written"}, "only the ledger depends on when the run saved"


def test_a_join_of_strips_is_never_reported(detect):
    page, boxes = figure([blot(1), blot(2)])
    cut, pdf = boxes[0].y0 + 25, Pdf()
    strips = pdf.image(jpeg(page[:cut], 40)) + pdf.image(page[cut:], top=50 + cut / 2)
    (entry,) = detect(pdf.page(strips).save("paper.pdf"))
    assert [panel["flagged"] for panel in entry["panels"]] == [False, False]
    assert entry["observations"] == []


@pytest.mark.parametrize("zoom", [1, 2])
def test_separate_pieces_in_one_blot_are_an_observation(detect, zoom):
    panel, pdf = spliced(3), Pdf()
    right = cv2.resize(panel[:, 110:] // 8 * 7, None, None, zoom, zoom)
    (entry,) = detect(
        pdf.page(pdf.image(panel[:, :110]) + pdf.image(right, 105, pitch=0.5 / zoom)).save("a.pdf")
    )
    assert [found["kind"] for found in entry["observations"]] == ["separate_pieces"]
    assert not any(panel["flagged"] for panel in entry["panels"])


def test_reuse_is_an_observation_but_a_logo_is_not(detect, tmp_path):
    again = (0.8 * cv2.resize(blot(1)[:, ::-1], None, None, 1.2, 1.2, cv2.INTER_CUBIC) + 20).astype(
        "u1"
    )
    twin, pdf = blot(5), Pdf()
    logo = cv2.putText(np.full((40, 160, 3), 255, "u1"), "Journal", (5, 30), 0, 1, (20, 60, 160), 3)
    twin[:, 140:200] = twin[:, 20:80]
    for panels in ([blot(1), blot(2)], [again, twin]):
        pdf.page(pdf.image(figure(panels)[0]) + pdf.image(logo, top=700))
    (entry,) = detect(pdf.save("paper.pdf"))
    pairs = [
        (found["kind"], found["page"], found["other"]["page"]) for found in entry["observations"]
    ]
    assert pairs == [("reuse", 1, 2), ("reuse", 2, 2)]
    table = (tmp_path / "out/results.csv").read_text()
    assert "reuse: paper.pdf, page 2, figure 3, x " in table
    assert "mirrored" in table


def test_a_band_under_a_shape_is_an_observation(detect, tmp_path):
    page, (box,) = figure([spliced(3)])
    cover = f"1 g {50 + (box.x0 + 95) / 2} {750 - (box.y1 - 6) / 2} 30 18 re f "
    pdf = Pdf()
    (entry,) = detect(pdf.page(pdf.image(page) + cover).save("a.pdf"))
    assert [found["kind"] for found in entry["observations"]] == ["covered"]
    assert "Covered area <b>1</b>" in (tmp_path / "out/report.html").read_text()


def test_lossless_copies_score_alike(detect, tmp_path):
    for name, write in LOSSLESS.items():
        write(tmp_path / name, spliced(3, (40, 90))[..., 0].copy())
    scores = [entry["panels"][0]["score"] for entry in detect(*LOSSLESS, "--panel")]
    assert len(scores) == len(LOSSLESS)
    assert np.ptp(scores) < 0.01


def test_bad_files_do_not_stop_the_batch(detect, tmp_path, capsys):
    (tmp_path / "empty.pdf").touch()
    (tmp_path / "cut.png").write_bytes((tmp_path / save(blot(1), "good.png")).read_bytes()[:900])
    (tmp_path / "bare").mkdir()
    entries = detect("empty.pdf", "cut.png", "gone.tif", "bare", "good.png", status=1)
    for entry, cause in zip(entries, ("is empty", "truncated", "No such", "no file"), strict=False):
        assert entry["error"].startswith(f"{entry['path']}: ")
        assert cause in entry["error"]
    assert (entries[-1]["error"], len(entries[-1]["panels"])) == (None, 1)
    assert "cut.png" in capsys.readouterr().err


def test_a_file_without_pictures_is_not_a_pass(detect):
    (entry,) = detect(Pdf().page("").save("text.pdf"))
    assert "stores no picture" in entry["not_screened"][0]["reason"]


def test_names_stay_text_and_masks_stay_apart(detect, tmp_path):
    name = "=1+1<img src=x onerror=alert(1)>.png"
    (tmp_path / "sub").mkdir()
    entries = detect(save(spliced(3), name), save(blot(2, (30, 99)), f"sub/{name}"), "--panel")
    sizes = [Image.open(tmp_path / "out" / e["panels"][0]["mask"]).size for e in entries]
    assert sizes == [(220, 48), (99, 30)]
    assert "<img src=x" not in (tmp_path / "out/report.html").read_text()
    with open(tmp_path / "out/results.csv", encoding="utf-8-sig", newline="") as file:
        assert next(csv.DictReader(file))["path"] == f"'{name}"


def test_nothing_of_the_users_is_touched(detect, tmp_path):
    (tmp_path / "out/masks").mkdir(parents=True)
    for name in ("notes.txt", "masks/0001-a-001.png"):
        (tmp_path / "out" / name).write_text("mine")
    mine = contents(tmp_path / "out")
    stale = detect(save(blot(1), "a.png"), save(blot(2), "b.png"))[1]["panels"][0]["mask"]
    detect("a.png")
    assert mine.items() <= contents(tmp_path / "out").items()
    assert not (tmp_path / "out" / stale).exists()
    with open(tmp_path / "out/results.csv", "a") as file:
        file.write("my remark")
    before = contents(tmp_path / "out")
    detect("b.png", status=2)
    assert contents(tmp_path / "out") == before


def test_a_report_inside_its_input_folder_is_not_screened(detect):
    save(blot(1), "a.png")
    assert detect(".") == detect(".")
    assert len(detect(".")) == 1


def test_every_file_in_a_folder_has_an_entry(detect, tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/figure.eps").write_text("%!PS")
    save(blot(1), "in/a.png")
    read, listed = detect("in", "--panel")
    assert (listed["path"], listed["error"], listed["panels"]) == ("in/figure.eps", None, [])
    assert "export a PDF" in listed["not_screened"][0]["reason"]
    assert listed.keys() == read.keys()
    assert "figure.eps" in (tmp_path / "out/report.html").read_text()
