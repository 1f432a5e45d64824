"""The app's flows, in a real browser."""

import base64
import contextlib
import json
import threading
import time

import pytest
from playwright.sync_api import expect

from tests.app.client import ask
from tests.browser import PATIENCE, chromium, needs_chromium, new_page
from tools.fixtures.manuscripts import Pdf, blot, figure, png, spliced
from urn_jax.panels.finder import Layout
from urn_jax.screening import pages
from urn_jax.screening.checks.splice import SpliceCheck

pytestmark = needs_chromium

DROP = """files => {
  const dataTransfer = new DataTransfer();
  for (const [name, text] of Object.entries(files)) {
    dataTransfer.items.add(new File([Uint8Array.from(atob(text), c => c.charCodeAt(0))], name));
  }
  document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
}"""


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture
def visit(browser, start):
    @contextlib.contextmanager
    def visiting():
        with start() as address, new_page(browser, own=address) as page:
            page.goto(address)
            yield page

    return visiting


def drop(page, files):
    page.evaluate(DROP, {name: base64.b64encode(data).decode() for name, data in files.items()})


def await_status(page, words, row=0):
    expect(page.locator(".status").nth(row)).to_contain_text(words, timeout=PATIENCE)


def test_dropped_files_become_a_report_that_outlasts_the_app_until_deleted(visit, tmp_path):
    name = "<b>Figure 2.png"
    with visit() as page:
        drop(page, {"broken.pdf": b"%PDF", name: png(figure([spliced(3)])[0]).getvalue()})
        await_status(page, "1 of 2 files needs a look")
        expect(page.locator(".errors")).to_contain_text("broken.pdf: ")
        page.get_by_role("link", name="Open").click()
        page.get_by_role("link", name=name).click()
        expect(page.locator(".card h3")).to_have_text(name)
        with page.expect_response("**/decisions/*"):
            page.get_by_role("button", name="Confirm").click()
    for written in tmp_path.glob("reports/*/report/re*"):
        assert str(tmp_path) not in written.read_text()
    with visit() as page:
        page.get_by_role("link", name="Open").click()
        expect(page.locator(".progress").first).to_have_text("1 of 1, 1 confirmed")
        page.get_by_role("link", name="All reports").click()
        page.on("dialog", lambda dialog: dialog.accept())
        page.get_by_role("button", name="Delete").click()
        expect(page.get_by_text("None yet")).to_be_visible()
    assert not list(tmp_path.glob("reports/[!.]*"))


def test_progress_shows_and_cancelling_keeps_what_is_done(visit, tmp_path, monkeypatch):
    pdf, go_on, check_page = Pdf(), threading.Event(), SpliceCheck.page
    for seed in range(3):
        pdf.page(pdf.image(figure([blot(seed)])[0]))

    def held(self, page):
        assert page.source.number != 2 or go_on.wait(PATIENCE / 1000)
        return check_page(self, page)

    monkeypatch.setattr(SpliceCheck, "page", held)
    with visit() as page:
        page.set_input_files("#files", pdf.save(tmp_path / "long.pdf"))
        await_status(page, "File 1 of 1: long.pdf, page 1")
        drop(page, {"next.png": png(figure([blot(1)])[0]).getvalue()})
        await_status(page, "Waiting")
        page.get_by_role("button", name="Cancel").last.click()
        await_status(page, "Stopping", row=1)
        go_on.set()
        await_status(page, "No findings")
        await_status(page, "Cancelled", row=1)
        page.get_by_role("link", name="long.pdf").click()
        expect(page.locator(".files")).to_contain_text("2 blots")
        page.get_by_role("link", name="All reports").click()
        page.get_by_role("button", name="Screen again").click()
        await_status(page, "No findings", row=1)


def test_a_box_drawn_during_an_update_starts_it_again(start, monkeypatch):
    pixels, boxes = figure([blot(1), blot(2)])
    monkeypatch.setattr(pages, "find_panels", lambda pixels: Layout([], []))
    checking, go_on, check_page = threading.Event(), threading.Event(), SpliceCheck.page

    def held(self, page):
        if page.figures[0].panels:
            checking.set()
            assert go_on.wait(PATIENCE / 1000)
        return check_page(self, page)

    def until_done():
        while ask(report, "GET", "status")[1]["state"] in ("waiting", "running"):
            time.sleep(0.05)

    monkeypatch.setattr(SpliceCheck, "page", held)
    with start() as address:
        report = f"{address}reports/{ask(address, 'POST', 'reports')[1]['id']}/"
        ask(report, "PUT", "files?name=a.png", png(pixels).getvalue())
        ask(report, "POST", "start")
        until_done()
        for box in boxes:
            drawn = {"input": 1, "figure": 1, "box": box, "kind": "blot"}
            assert ask(report, "POST", "boxes", json.dumps(drawn))[0] == 200
            assert checking.wait(PATIENCE / 1000)
        assert ask(report, "GET", "results.json")[1]["complete"], "the earlier report stays"
        go_on.set()
        until_done()
        (entry,) = ask(report, "GET", "results.json")[1]["inputs"]
    assert [tuple(panel["box"]) for panel in entry["panels"]] == boxes


def test_a_drawn_box_is_checked_and_can_be_corrected(visit, monkeypatch):
    pixels, (box,) = figure([spliced(3)])
    monkeypatch.setattr(pages, "find_panels", lambda pixels: Layout([], []))

    def drag(start, end):
        place = page.locator("#drawing .boxes").bounding_box()
        zoom = place["width"] / pixels.shape[1]
        for (x, y), press in ((start, page.mouse.down), (end, page.mouse.up)):
            page.mouse.move(place["x"] + zoom * x, place["y"] + zoom * y)
            press()

    def check(outcome):
        with page.expect_navigation(timeout=PATIENCE):
            page.get_by_role("button", name="Check this panel").click()
        expect(page.locator("#message")).to_contain_text(f"The panel that you drew is {outcome}")

    with visit() as page:
        drop(page, {"missed.png": png(pixels).getvalue()})
        page.get_by_role("link", name="Open").click(timeout=PATIENCE)
        expect(page.locator(".files")).to_contain_text("No blot or photograph was found")
        page.get_by_role("button", name="Edit boxes").click()
        drag(box[2:], box[:2])
        check("flagged")
        expect(page.locator("button.box")).to_have_attribute("data-box", str(list(box)))
        expect(page.locator(".card")).to_contain_text("Possible splice")

        page.get_by_role("button", name="Edit boxes").click()
        middle = box.y0 + 20
        drag((box.x0 + 30, middle), (box.x0 + 30, middle))
        drag((box.x1, middle), (box.x0 + 100, middle))
        check("not flagged")
        shorter = box._replace(x1=box.x0 + 100)
        expect(page.locator("button.box")).to_have_attribute("data-box", str(list(shorter)))
