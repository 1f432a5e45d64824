"""No run costs a user an earlier report, or the pages that it has done."""

import json
import os
import signal

import pytest
from PIL import Image

from tests.helpers import contents
from tools.fixtures.manuscripts import Pdf, blot, figure
from urn_jax.cli import main
from urn_jax.report.base import Report
from urn_jax.screening.checks.splice import SpliceCheck


@pytest.fixture(params=["detect", "trace"])
def command(request, tmp_path, monkeypatch):
    """Has made a report on a.png."""
    monkeypatch.chdir(tmp_path)
    for seed, name in enumerate(("a.png", "b.png")):
        Image.fromarray(blot(seed)).save(name)
    options = ["--panel"]
    if request.param == "trace":
        Image.fromarray(blot(0)).save("source.png")
        assert main(["index", "source.png", "--index", "index"]) == 0
        options = ["--index", "index", "--method", "sift"]

    def run(*paths):
        return main([request.param, *paths, "--out", "out", *options])

    assert run("a.png") == 0
    return run


def results():
    with open("out/results.json") as file:
        return json.load(file)


def test_a_second_run_into_a_busy_folder_is_refused(command, monkeypatch, capsys):
    add_input, second = Report.add_input, []

    def meanwhile(self, path, parts):
        monkeypatch.setattr(Report, "add_input", add_input)
        second.append(command("a.png"))
        return add_input(self, path, parts)

    monkeypatch.setattr(Report, "add_input", meanwhile)
    assert (command("b.png"), second) == (0, [2])
    assert "another job is writing here" in capsys.readouterr().err
    assert [entry["path"] for entry in results()["inputs"]] == ["b.png"]


def test_a_slip_in_the_inputs_leaves_the_earlier_report(command, tmp_path, capsys):
    (tmp_path / "notes.txt").write_text("no picture")
    (tmp_path / "bare").mkdir()
    before = contents(tmp_path / "out")
    for paths in (["typo.png"], ["b.png", "typo.png"], ["notes.txt"], ["bare"]):
        assert command(*paths) != 0
        assert contents(tmp_path / "out") == before
        assert "left as it was" in capsys.readouterr().err


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_late_in_a_pdf_keeps_the_pages_done(number, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pdf, check_page = Pdf(), SpliceCheck.page
    for seed in range(3):
        pdf.page(pdf.image(figure([blot(seed)])[0]))

    def signalled(self, page):
        if page.source.number == 3:
            os.kill(os.getpid(), number)
        return check_page(self, page)

    monkeypatch.setattr(SpliceCheck, "page", signalled)
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        assert main(["detect", pdf.save("long.pdf"), "--out", "out"]) == 130
    finally:
        signal.signal(signal.SIGINT, previous)
    (entry,) = results()["inputs"]
    assert not results()["complete"]
    assert [panel["page"] for panel in entry["panels"]] == [1, 2]
    assert entry["error"].endswith("after page 2")
    assert "This run has not finished" in (tmp_path / "out/report.html").read_text()
    assert not [path for path in (tmp_path / "out").glob(".*") if path.is_dir()]


def test_a_fault_on_one_file_costs_no_other(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("a.png", "b.png"):
        Image.fromarray(blot(1)).save(name)
    monkeypatch.setattr(SpliceCheck, "page", lambda _, page: [][0] if page.path == "a.png" else [])
    assert main(["detect", "a.png", "b.png", "--panel", "--out", "out"]) == 1
    first, second = (entry["error"] for entry in results()["inputs"])
    assert ("IndexError" in first, second) == (True, None)
