"""Checks, furniture and unclaimed parts, on pages that are given with their panels."""

import dataclasses
import json
import types

import jinja2
import numpy as np
import pytest

from tools.fixtures.manuscripts import blot
from urn_jax.core.boxes import Box
from urn_jax.detector.calibration import Calibration
from urn_jax.documents.geometry import onto
from urn_jax.documents.inputs import Inputs
from urn_jax.documents.pages import Figure, Page
from urn_jax.panels.finder import Panel
from urn_jax.report import depictions
from urn_jax.report.detection import DetectionReport
from urn_jax.report.folder import writing
from urn_jax.report.page import TEMPLATES
from urn_jax.screening.check import Check
from urn_jax.screening.findings import Finding
from urn_jax.screening.pages import SplitFigure, SplitPage
from urn_jax.screening.screen import screening

WHOLE, CORNER = Box(0, 0, 220, 48), (20, 20, 100, 40)


@dataclasses.dataclass(frozen=True)
class Seen(Finding):
    kind = "seen"
    pixels: np.ndarray


class EveryPanel(Check):
    def page(self, page):
        for figure in page.figures:
            for panel in figure.panels:
                yield Seen(figure.at(panel.box), panel.box.of(figure.pixels))


SEEN = """
{% from "depictions.html" import marked %}
{% set name, weight, explanation, question = "Seen by a new check", 1, "Why.", "What?" %}
{% set evidence %}{{ marked(show.evidence(found.location, found.pixels)) }}{% endset %}
"""


@pytest.fixture
def screen(tmp_path, monkeypatch):
    """Screens slides with one figure each. Gives the input's entry, and the report's page."""
    loaders = [jinja2.DictLoader({"findings/seen.html": SEEN}), TEMPLATES.loader]
    monkeypatch.setattr(TEMPLATES, "loader", jinja2.ChoiceLoader(loaders))
    (tmp_path / "a.pptx").write_text("stands for the file")
    path = str(tmp_path / "a.pptx")
    weights = types.SimpleNamespace(name="", digest="", calibration=Calibration())

    def run(*figures, checks=(EveryPanel,)):
        pages = []
        for number, (pixels, place, kind, *unclaimed) in enumerate(figures, 1):
            source, panels = Figure(pixels, onto(place)), [Panel(WHOLE, kind)] if kind else []
            split = SplitFigure(path, number, number, source, panels, unclaimed)
            pages.append(SplitPage(path, Page(number, [source], []), [split]))
        with (
            writing(tmp_path / "out") as folder,
            screening(None, folder.scratch, checks=checks) as run,
            DetectionReport(folder, Inputs([path], {}), weights) as report,
        ):
            assert report.add_input(path, run.pages(path, pages)) is None
        (entry,) = json.loads((tmp_path / "out/results.json").read_text())["inputs"]
        return entry, (tmp_path / "out/report.html").read_text()

    return run


def test_a_new_check_needs_only_its_class_and_its_template(screen):
    entry, html = screen((blot(1), CORNER, "flow"))
    place = {"page": 1, "figure": 1, "box": list(WHOLE), "page_box": list(CORNER), "label": None}
    assert entry["observations"] == [{"kind": "seen", **place}]
    assert entry["other_panels"] == [{"kind": "flow", **place}]
    assert "Seen by a new check <b>1</b>" in html


def test_every_kind_of_finding_has_a_template():
    kinds = [c.kind for c in Finding.__subclasses__() if c.__module__.startswith("urn_jax")]
    assert {f"findings/{kind}.html" for kind in kinds} <= set(TEMPLATES.list_templates())
    assert {"splice", "reuse"} <= set(kinds)


@pytest.mark.parametrize("kind", [None, "photograph"])
def test_a_logo_is_counted_once_in_a_line(screen, kind):
    entry, html = screen(*[(blot(1), CORNER, kind)] * 12)
    assert [part["reason"] for part in entry["not_screened"]] == [
        "a logo or other repeated graphic, shown 12 times"
    ]
    assert html.count('class="tile"') == bool(kind)


@pytest.mark.parametrize(
    ("kind", "places"),
    [
        ("blot", [CORNER] * 3),
        ("micrograph", [CORNER] * 3),
        ("photograph", [(20, 20, 320, 120)] * 3),
        ("photograph", [(20, y, 100, y + 20) for y in (20, 90, 300)]),
    ],
)
def test_data_that_is_shown_again_is_never_furniture(screen, kind, places):
    entry, _ = screen(*[(blot(1), place, kind) for place in places])
    assert (len(entry["observations"]), entry["not_screened"]) == (3, [])


def test_a_picture_in_no_panel_is_listed_each_time(screen):
    entry, html = screen(*[(blot(1), CORNER, None, Box(5, 5, 90, 40))] * 2)
    parts = [part for part in entry["not_screened"] if "looks like a picture" in part["reason"]]
    assert [(part["page"], part["box"]) for part in parts] == [(n, [5, 5, 90, 40]) for n in (1, 2)]
    assert html.count('<button class="box gap"') == 2


def test_panels_past_the_allowance_say_that_they_are_previews(screen, monkeypatch):
    monkeypatch.setattr(depictions, "_MOST_FOR_ONE", 1)
    monkeypatch.setattr(depictions, "_LEAST_FOR_ONE", 1)
    _, html = screen(*[(blot(seed), CORNER, "micrograph") for seed in (1, 2)], checks=())
    boxes = [line for line in html.splitlines() if '<button class="box' in line]
    assert ["a compressed preview" in box for box in boxes] == [False, True]


def test_a_drawn_panel_takes_the_place_of_those_that_it_overlaps():
    found = [Panel(Box(x, 0, x + 60, 48), "blot") for x in (0, 70, 140)]
    figure = SplitFigure("a.png", 1, 1, Figure(blot(1)), found, [Box(200, 0, 220, 48)])
    corrected = figure.with_panel(Panel(Box(55, 0, 900, 48), "flow"))
    assert corrected.panels == [found[0], Panel(Box(55, 0, 220, 48), "flow")]
    assert not corrected.unclaimed
    assert figure.with_panel(Panel(Box(500, 0, 900, 48), "blot")) is figure
