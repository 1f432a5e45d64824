"""Headless Chromium, for the tests of the reports and the app."""

import contextlib
import io
import shutil

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("google-chrome")
needs_chromium = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium on the PATH")

_OFFLINE = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"),
    *("--disable-component-update", "--disable-sync"),
]
# The first prediction of a test run compiles the network.
PATIENCE = 240_000
expect.set_options(timeout=30_000)


@contextlib.contextmanager
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=_OFFLINE)


@contextlib.contextmanager
def new_page(browser, own="file:", **options):
    """In a fresh profile. No script may fail, and nothing may be loaded but from `own`."""
    problems, allowed = [], (own, "data:", "blob:")
    with browser.new_context(**options) as context:
        context.on("weberror", lambda error: problems.append(error.error))
        context.on("request", lambda r: r.url.startswith(allowed) or problems.append(r.url))
        yield context.new_page()
    assert problems == []


def decoded(data):
    return np.asarray(Image.open(io.BytesIO(data)).convert("RGB"), float)


def downloaded(page, button):
    """The file that a button gives."""
    with page.expect_download() as download:
        page.get_by_role("button", name=button).click()
    return download.value.path()
