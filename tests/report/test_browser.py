"""Both reports in headless Chromium."""

import io
import shutil

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import sync_playwright

from tools.fixtures.manuscripts import blot, figure, spliced
from urn_jax.cli import main

CHROMIUM = shutil.which("chromium") or shutil.which("google-chrome")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium on the PATH")


@pytest.fixture
def page(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with sync_playwright() as playwright:
        page, problems = playwright.chromium.launch(executable_path=CHROMIUM).new_page(), []
        page.on("pageerror", lambda error: problems.append(error))
        page.on("request", lambda r: r.url.startswith(("file:", "data:")) or problems.append(r.url))
        yield page
        assert problems == []


def open_alone(page, tmp_path):
    """As after mailing: without the files beside it."""
    page.goto(shutil.move(tmp_path / "out/report.html", tmp_path / "mailed.html").as_uri())
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")


def seen(element):
    return np.asarray(Image.open(io.BytesIO(element.screenshot())).convert("RGB"), float)


def test_the_controls_of_a_finding_work_by_keyboard(page, tmp_path):
    Image.fromarray(figure([blot(1), spliced(3)])[0]).save("figure.png")
    assert main(["detect", "figure.png", "--out", "out"]) == 0
    open_alone(page, tmp_path)
    assert "1 of 2 blot and gel panels flagged" in page.inner_text("main")
    assert "not a finding of misconduct" in page.inner_text("main")
    panel = page.locator(".finding .large").first
    assert np.ptp(seen(panel), axis=-1).max() > 50, "the overlay is orange"
    for key in ("Tab", "Space"):
        page.keyboard.press(key)
    plain = seen(panel)[2:-2, 2:-2]
    assert np.ptp(plain, axis=-1).max() < 5
    for key in ("Tab", "End"):
        page.keyboard.press(key)
    assert seen(panel)[2:-2, 2:-2].std() > 1.5 * plain.std()
    page.emulate_media(media="print")
    assert page.locator(".paper-only").is_visible()
    assert not page.locator(".controls").is_visible()
    assert page.pdf().startswith(b"%PDF")


def test_the_blink_view_shows_the_aligned_host(page, tmp_path):
    Image.fromarray(blot(3)).save("host.png")
    Image.fromarray(spliced(3)).save("query.png")
    assert main(["index", "host.png", "--index", "index"]) == 0
    assert main(["trace", "query.png", "--index", "index", "--out", "out"]) == 0
    open_alone(page, tmp_path)
    assert "Donor: none found" in page.inner_text("main")
    view = page.locator("section .large").first
    query = seen(view)
    page.get_by_label("Show the host").check()
    left, right = (half.mean() for half in np.array_split(np.abs(seen(view) - query), 2, 1))
    assert left < 2 < 8 < right
    page.get_by_label("Blink").first.check()
    assert page.evaluate("document.getAnimations().length") == 1
