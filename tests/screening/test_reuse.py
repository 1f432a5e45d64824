"""The reuse check, on panels whose boxes and kinds are given."""

import contextlib
import json
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

from tools.fixtures.manuscripts import Pdf, blot, figure
from tools.fixtures.photos import cells, photo, stained
from urn_jax.cli import main
from urn_jax.core.boxes import Box
from urn_jax.data.degradations import jpeg
from urn_jax.documents.geometry import onto
from urn_jax.documents.pages import Figure, Page
from urn_jax.panels.finder import Panel
from urn_jax.screening.check import Setup
from urn_jax.screening.checks.reuse import ReuseCheck
from urn_jax.screening.pages import SplitFigure, SplitPage


@pytest.fixture
def findings(tmp_path):
    """Takes pages, each a list of pictures that stand side by side, one point to a pixel."""

    def run(*pages, kind="micrograph", label=None):
        with contextlib.ExitStack() as cleanup:
            check = ReuseCheck(Setup(None, tmp_path, cleanup, None, lambda items, total: items))
            for page, pictures in enumerate(pages, 1):
                figures = []
                for i, pixels in enumerate(pictures):
                    place = onto((300 * i, 0, 300 * i + pixels.shape[1], len(pixels)))
                    source = Figure(np.ascontiguousarray(pixels), place, label=label)
                    panels = [Panel(Box.around(pixels), kind)]
                    figures.append(SplitFigure("a.pdf", page, 10 * page + i, source, panels))
                check.page(SplitPage("a.pdf", Page(page, [], []), figures))
            assert list(tmp_path.iterdir()) == [], "no panel has a name on disk"
            return list(check.finish())

    return run


def causes(found):
    return [link.expected for finding in found for link in finding.links]


def pairs(found):
    seen = (observation for finding in found for observation in finding.observations())
    return {(each.location.figure, each.facts["other"]["figure"]) for each in seen}


GREEN, MERGE = stained(green=cells(1)), stained(green=cells(1), blue=cells(2))
MOVED = stained(green=np.where(np.arange(200) < 170, cells(1), cells(3)))


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        (MERGE, "channels"),
        (MOVED, "series"),
        (cv2.resize(GREEN[10:100, 100:190], None, None, 2, 2, cv2.INTER_CUBIC), "zoom"),
        (stained(red=cells(1)), None),
        (cv2.resize(GREEN, None, None, 1.4, 1.4, cv2.INTER_CUBIC), None),
        (GREEN[50:170, 60:180], None),
        (MERGE[:, ::-1], None),
    ],
)
def test_a_repeat_is_expected_only_for_a_cause_and_in_one_figure(findings, other, cause):
    first, second = jpeg(GREEN, 85), jpeg(other, 80)
    found = findings([first, second])
    assert (causes(found), found[0].ordinary) == ([cause], cause is not None)
    assert causes(findings([first], [second])) == [None]


def test_a_merge_that_adds_a_little_to_a_bright_stain_is_expected(findings):
    merge = stained(green=cells(1), red=cells(2) // 6)
    assert causes(findings([jpeg(GREEN, 90), jpeg(merge, 90)])) == ["channels"]


def test_only_a_blot_in_several_colours_has_channels(findings):
    bands, others = (255 - blot(seed)[..., 0] for seed in (1, 2))
    red, merge = stained(red=bands), stained(red=bands, blue=others)
    assert causes(findings([jpeg(red, 90), jpeg(merge, 90)], kind="blot")) == ["channels"]
    spliced = np.hstack([blot(1)[:, :170], blot(2)[:, 170:]])
    for pair in ([red, stained(green=bands)], [blot(1), spliced]):
        assert causes(findings([jpeg(each, 90) for each in pair], kind="blot")) == [None]


def test_all_copies_make_one_finding_in_any_order_and_company(findings):
    copies = [photo(1), jpeg(np.rot90(photo(1)), 80), jpeg(photo(1)[20:, 40:], 80)]
    (found,) = findings(*([copy] for copy in copies))
    assert (len(found.links), pairs([found])) == (2, {(10, 20), (10, 30), (20, 30)})
    turned = next(each for each in found.observations() if each.facts["other"]["figure"] == 20)
    assert turned.facts["change"]["angle"] == pytest.approx(90, abs=0.2)
    crowd = findings([copies[2], photo(2)], [copies[1], photo(3)], [copies[0], photo(4)])
    assert pairs(crowd) == pairs([found])


def test_a_logo_is_furniture_and_data_never_is(findings):
    pages = [[photo(1, (40, 90))]] * 3
    assert findings(*pages, kind="photograph") == []
    assert findings(*[[photo(1, (200, 20))]] * 4, kind="micrograph") == []
    for options in (
        {"kind": "blot"},
        {"kind": "micrograph"},
        {"kind": "photograph", "label": "Figure 1"},
    ):
        (found,) = findings(*pages, **options)
        assert [(link.identical, link.verified) for link in found.links] == [(True, True)] * 2


def test_earlier_work_is_searched_but_not_the_manuscript_itself(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("archive").mkdir()
    old, new = Pdf(), Pdf()
    old.page(old.image(figure([blot(1), blot(2)])[0])).save("archive/old.pdf")
    again = cv2.resize(blot(2)[:, ::-1], None, None, 0.9, 1.1, cv2.INTER_CUBIC)
    new.page(new.image(jpeg(figure([blot(3), again])[0], 85))).save("new.pdf")
    shutil.copy("new.pdf", "archive/submitted.pdf")
    Image.fromarray(photo(1)).save("archive/other.png")
    assert main(["index", "archive", "--index=index"]) == 0
    assert main(["detect", "new.pdf", "--index=index", "--out=out"]) == 0
    (found,) = json.loads(Path("out/results.json").read_text())["inputs"][0]["observations"]
    assert (Path(found["other"]["path"]).name, found["verified"]) == ("old.pdf", True)
    assert (found["expected"], found["change"]["mirrored"]) == (None, True)
