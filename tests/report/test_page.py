"""The first screen, decisions and the query to the authors, in a real browser."""

import base64
import json
import re

import numpy as np
import pypdfium2
from PIL import Image
from playwright.sync_api import expect

from tests.browser import decoded, downloaded, needs_chromium, new_page
from tools.fixtures.manuscripts import blot, spliced
from urn_jax.cli import main

pytestmark = needs_chromium


def card(page, name):
    return page.locator(".card", has=page.locator(".kind", has_text=name)).first


def decide(page, name, button):
    card(page, name).get_by_role("button", name=button).click()


def open_file(page, report, name):
    page.goto(report)
    page.get_by_role("link", name=name).click()
    expect(page.locator(".dossier h2")).to_have_text(name)


def pictures_in(html):
    return [decoded(base64.b64decode(text)) for text in re.findall(r";base64,([\w+/=]+)", html)]


def green(picture):
    return np.mean(picture[..., 1] - picture[..., ::2].max(-1) > 5) > 0.02


def printed(page):
    pages = pypdfium2.PdfDocument(data := page.pdf(display_header_footer=True))
    assert b"file:" not in data
    return " ".join(" ".join(p.get_textpage().get_text_range().split()) for p in pages)


def test_the_first_screen_says_which_file_needs_a_look(page, mailed):
    page.goto(mailed)
    expect(page.locator(".lead")).to_contain_text("2 of 4 files need a look. 1 file could not")
    rows = page.locator(".files tbody tr")
    expect(rows.locator("th")).to_have_text(
        ["alpha.pdf", "beta.pdf", "an empty.pdf", "a clean.png"]
    )
    expect(rows.first).to_contain_text(
        re.compile("Repeated image 1.*Possible splice 1.*4 blots", re.S)
    )
    expect(rows.nth(2)).to_contain_text("The file is empty")
    expect(rows.last).to_contain_text(re.compile(r"None\s+2 blots"))
    rows.first.get_by_role("link", name="Possible splice").click()
    expect(card(page, "Possible splice")).to_be_in_viewport(ratio=0.9)
    expect(card(page, "Possible splice").locator("aside img")).to_have_count(2)  # Figure and page.
    expect(card(page, "Repeated image")).to_contain_text(re.compile("mirrored, (enlarged|reduced)"))
    page.wait_for_function("[...document.images].every(image => image.naturalWidth > 0)")
    page.go_back()
    expect(rows.first).to_be_visible()
    page.get_by_text("Record of this run").click()
    assert "confidential" not in printed(page)


def test_no_screen_is_wider_than_a_phone(browser, mailed):
    with new_page(browser, viewport={"width": 360, "height": 700}) as page:
        for address, last in (("", ".files"), ("#2", ".sheet"), ("#2/query", ".hint")):
            page.goto(mailed + address)
            expect(page.locator(last).first).to_be_visible()
            assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_decisions_survive_a_reload_and_reach_a_colleague(browser, page, mailed, tmp_path):
    open_file(page, mailed, "alpha.pdf")
    decide(page, "Possible splice", "Confirm")
    decide(page, "Repeated image", "Dismiss")
    card(page, "Possible splice").get_by_label("Private note").fill("<b>mine</b>")
    page.reload()
    expect(card(page, "Possible splice").get_by_label("Private note")).to_have_value("<b>mine</b>")
    expect(card(page, "Repeated image").locator(".evidence")).to_be_hidden()
    saved = downloaded(page, "Save decisions")
    with new_page(browser) as other:
        open_file(other, mailed, "alpha.pdf")
        note = card(other, "Possible splice").get_by_label("Private note")
        note.fill("theirs")
        (tmp_path / "odd.json").write_text("[")
        for file, words in ((tmp_path / "odd.json", "holds no decisions"), (saved, "Loaded 2")):
            other.set_input_files("#decisions-file", file)
            expect(other.locator("#message")).to_contain_text(words)
        expect(note).to_have_value("theirs\n<b>mine</b>")
        other.get_by_role("link", name="All files").click()
        expect(other.locator(".progress").first).to_have_text("2 of 3, 1 confirmed")
    assert json.loads(saved.read_text())["format"] == 1


def test_a_query_holds_its_confirmed_findings_and_nothing_of_other_files(page, mailed, tmp_path):
    open_file(page, mailed, "alpha.pdf")
    assert any(map(green, pictures_in(page.locator(".dossier").inner_html()))), "beta is shown here"
    shared = card(page, "Also in another file")
    shared.get_by_role("button", name="Compare").click()
    for name in ("Blink", "Difference"):
        page.get_by_label(name).check()
        page.keyboard.press("a")
        page.get_by_role("button", name="Add this view").click()
    page.keyboard.press("Escape")
    shared.get_by_label("Private note").fill("as in beta")
    shared.get_by_label("Remark to the authors").fill("<script>Lane 2</script>")
    decide(page, "Possible splice", "Confirm")
    page.get_by_role("link", name="Author query (2)").click()
    html = downloaded(page, "Download").read_text()

    for word in ("beta", "clean", "empty", "confidential", "file:", "<script", "mirrored"):
        assert word not in html
    pictures = pictures_in(html)
    assert not any(map(green, pictures))
    for panel in (spliced(3), blot(2)):  # The stored pixels, whatever edges the box has lost.
        assert any(panel[9, 9:99].tobytes() in p.astype("u1").tobytes() for p in pictures)
    assert "beta" not in printed(page)
    (tmp_path / "query.html").write_text(html)
    page.goto((tmp_path / "query.html").as_uri())
    expect(page.locator("li")).to_have_count(2)
    expect(page.locator(".remark")).to_have_text("<script>Lane 2</script>")
    enhanced = page.locator(".row", has_text="Enhanced: contrast ×").first
    expect(enhanced.locator("figcaption").first).to_contain_text("Not enhanced")


def test_a_manuscript_prints_alone_and_unaltered(page, mailed):
    open_file(page, mailed, "alpha.pdf")
    card(page, "Possible splice").get_by_label("Private note").fill("hush")
    card(page, "Repeated image").get_by_role("button", name="Compare").click()
    page.get_by_label("Invert").check()
    text = printed(page)
    assert "alpha.pdf" in text
    assert "Another file in this report, which is not printed" in text
    assert not re.search("beta|clean|confidential|mailed|hush|inverted", text)
    page.emulate_media(media="print")
    assert not any(
        green(p)
        for i in page.locator("img:visible").all()
        for p in pictures_in(i.get_attribute("src"))
    )


def test_the_trace_report_has_the_same_viewer_and_query(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, pixels in (("original", blot(3)), ("unrelated", blot(4)), ("suspect", spliced(3))):
        Image.fromarray(pixels).save(f"{name}.png")
    assert main(["index", "original.png", "unrelated.png", "--index", "index"]) == 0
    assert main(["trace", "suspect.png", "--index", "index", "--out", "out"]) == 0
    page.goto((tmp_path / "out/report.html").as_uri())
    expect(card(page, "Verified source")).to_contain_text("Donor: none found")
    expect(page.locator(".pair:visible")).to_have_count(1)
    expect(page.locator(".pair:visible")).to_contain_text("original.png")
    page.get_by_role("button", name="Compare").first.click()
    page.get_by_label("Difference").check()
    page.get_by_label("Outline").uncheck()
    difference = decoded(page.locator(".pane canvas").first.screenshot())
    left, right = (half.mean() for half in np.array_split(difference, 2, 1))
    assert left < 10 < 30 < right
    page.keyboard.press("Escape")
    decide(page, "Verified source", "Confirm")
    page.get_by_role("link", name="Author query").click()
    html = downloaded(page, "Download").read_text()
    assert "suspect.png" in html
    assert not re.search(r"original\.png|unrelated", html)
    foreign = blot(3)[9, 120:200].tobytes()
    assert not any(foreign in picture.astype("u1").tobytes() for picture in pictures_in(html))
