import shutil

import cv2
import numpy as np
import pytest
from PIL import Image

from tests.browser import chromium, new_page
from tools.fixtures.manuscripts import Pdf, blot, figure, spliced
from urn_jax.cli import main


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture
def page(browser):
    with new_page(browser) as opened:
        yield opened


@pytest.fixture(scope="session")
def mailed(tmp_path_factory):
    """A report without the files beside it, on manuscripts in a folder called confidential.

    `alpha` has a splice and a mirrored copy, and shares a blot with `beta`, whose pictures are
    all tinted green. `clean` has nothing to report, and `empty` cannot be read.
    """
    root = tmp_path_factory.mktemp("mailed")
    (inputs := root / "confidential").mkdir()
    again = cv2.resize(blot(1)[:, ::-1], None, None, 1.2, 1.2, cv2.INTER_CUBIC)
    alpha, beta = Pdf(), Pdf()
    for panels in ([blot(1), spliced(3), blot(2)], [(0.8 * again + 20).astype(np.uint8)]):
        alpha.page(alpha.image(figure(panels)[0]))
    alpha.save(inputs / "alpha.pdf")
    tinted = (figure([blot(7), blot(2)])[0] * (0.94, 1, 0.94)).astype(np.uint8)
    beta.page(beta.image(tinted)).save(inputs / "beta.pdf")
    Image.fromarray(figure([blot(8), blot(9)])[0]).save(inputs / "a clean.png")
    (inputs / "an empty.pdf").touch()
    assert main(["detect", str(inputs), "--out", str(root / "out")]) == 1
    return shutil.move(root / "out/report.html", root / "mailed.html").as_uri()
