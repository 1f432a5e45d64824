"""The viewer, in a real browser. Its pictures are compared with OpenCV's and NumPy's."""

import base64
import re

import cv2
import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.browser import decoded, needs_chromium, new_page
from urn_jax.cli import main

pytestmark = needs_chromium


def stepped(level):
    """Grain on a background that steps by four levels, under a band."""
    grey = np.random.default_rng(level).normal(level, 1, (48, 220)) + 4 * (np.arange(220) >= 140)
    grey[20:28, 30:190] = 255 - level
    return np.dstack([grey.round().clip(0, 255).astype(np.uint8)] * 3)


@pytest.fixture(scope="module")
def gels(tmp_path_factory):
    root = tmp_path_factory.mktemp("gels")
    for level in (8, 245):
        Image.fromarray(stepped(level)).save(root / f"{level}.png")
    paths = [str(root / f"{level}.png") for level in (8, 245)]
    assert main(["detect", *paths, "--panel", "--out", str(root / "out")]) == 0
    return (root / "out/report.html").as_uri()


def shown(page, pane=0):
    uri = page.locator(".pane canvas").nth(pane).evaluate("canvas => canvas.toDataURL()")
    return decoded(base64.b64decode(uri.partition(",")[2]))


def examine(page, address):
    page.goto(address)
    page.locator("button.box").first.press("Enter")
    expect(page.locator("#viewer")).to_be_visible()


def frame(page):
    page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
    return page.locator(".pane canvas").first.bounding_box()


@pytest.mark.parametrize(("number", "level"), [(1, 8), (2, 245)])
def test_levels_show_a_step_on_a_dark_gel_and_on_a_light_one(page, gels, number, level):
    examine(page, f"{gels}#{number}")
    np.testing.assert_array_equal(shown(page), stepped(level))
    page.keyboard.press("a")
    left, right = shown(page)[:18, :140].mean(), shown(page)[:18, 140:].mean()
    assert 90 < left < 135
    assert 25 < right - left < 100
    expect(page.locator(".description")).to_contain_text(re.compile(r"Enhanced: contrast ×\d"))


def test_each_enhancement_is_what_it_says(page, gels):
    examine(page, f"{gels}#1")
    grey = stepped(8)[..., 0].astype(np.float32)
    page.keyboard.press("i")
    np.testing.assert_array_equal(shown(page)[..., 0], 255 - grey)
    for key in "rf":
        page.keyboard.press(key)
    assert np.ptp(shown(page), axis=-1).min() > 10
    for key in "rg":
        page.keyboard.press(key)
    sobel = (cv2.Sobel(grey, -1, *d, borderType=cv2.BORDER_REPLICATE) for d in ((1, 0), (0, 1)))
    change = np.floor(np.hypot(*sobel))
    expected = 255 / (1 + (change / (2.5 * max(np.median(change), 3))) ** 2)
    np.testing.assert_allclose(shown(page)[..., 0], expected, atol=1.01)
    expect(page.locator(".description")).to_contain_text("gradient")


def test_keys_and_the_wheel_zoom_to_single_pixels(page, gels):
    examine(page, f"{gels}#1")
    whole = frame(page)
    for key in ["+"] * 8:
        page.keyboard.press(key)
    near = frame(page)
    assert near["width"] == pytest.approx(64 * 220, rel=0.01)
    expect(page.locator(".stage").first).to_have_css("image-rendering", "pixelated")
    page.keyboard.press("ArrowRight")
    assert frame(page)["x"] == pytest.approx(near["x"] - 60, abs=1)
    page.keyboard.press("0")
    assert frame(page) == pytest.approx(whole)
    pitch = whole["width"] / 220
    page.mouse.move(whole["x"] + 150.5 * pitch, whole["y"] + 7.5 * pitch)
    page.mouse.wheel(0, -100)
    page.wait_for_function("document.querySelector('.stage').style.getPropertyValue('--zoom') > 1")
    page.mouse.move(whole["x"] + 150.6 * pitch, whole["y"] + 7.5 * pitch)
    expect(page.locator(".readout")).to_have_text(f"x 150, y 7: {stepped(8)[7, 150, 0]}")


def test_two_fingers_zoom_and_one_pans(browser, gels):
    with new_page(browser, has_touch=True, viewport={"width": 390, "height": 800}) as page:
        examine(page, f"{gels}#1")
        session, before = page.context.new_cdp_session(page), frame(page)
        y = before["y"] + before["height"] / 2

        def touch(*steps):
            for kind, xs in zip(("Start", "Move", "End"), (*steps, ()), strict=True):
                points = [{"x": x, "y": y, "id": i} for i, x in enumerate(xs)]
                session.send(
                    "Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": points}
                )
            return frame(page)

        zoomed = touch((170, 220), (100, 290))
        assert zoomed["width"] > 1.5 * before["width"]
        assert touch((200,), (150,))["x"] == pytest.approx(zoomed["x"] - 50, abs=2)


def test_a_mirrored_pair_is_aligned_blinks_by_name_and_cancels_out(page, mailed):
    page.goto(f"{mailed}#2")
    page.locator(".pair", has_text="mirrored").get_by_role("button", name="Compare").click()
    expect(page.locator(".description")).to_contain_text("mirrored")
    assert shown(page, 0).shape != shown(page, 1).shape
    page.keyboard.press("2")
    a, b = (shown(page, pane)[4:-4, 4:-4].ravel() for pane in (0, 1))
    assert np.corrcoef(a, b)[0, 1] > 0.95
    page.keyboard.press("3")
    label = page.locator(".pane .label").first
    for start in ("B: ", "A: "):
        expect(label).to_have_text(re.compile(f"^{start}"))
    page.keyboard.press("4")
    assert shown(page)[4:-4, 4:-4].mean() < 4 * 0.25 * a.std()


def test_a_flagged_blot_has_an_outline_and_overlays_and_neighbours(page, mailed):
    page.goto(f"{mailed}#2")
    page.locator(".card", has_text="Possible splice").locator(".picture").first.click()
    picture = page.locator(".pane .picture").first

    def tint():
        return np.ptp(decoded(picture.screenshot())[3:-3, 3:-3], axis=-1).max()

    assert tint() > 100
    page.keyboard.press("o")
    assert tint() < 5
    page.get_by_label("Overlay").select_option("Junction probability")
    assert tint() > 50
    page.keyboard.press("Escape")
    page.locator("button.box").first.click()
    expect(page.locator("#viewer h2")).to_contain_text("not flagged")
    page.keyboard.press("n")
    expect(page.locator("#viewer h2")).to_contain_text("Blot, flagged")
