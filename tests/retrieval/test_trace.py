import json
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

from benchmarks.splices import lanes
from tools.fixtures.manuscripts import Pdf, blot, figure, spliced
from tools.fixtures.photos import photo
from urn_jax.cli import main
from urn_jax.core.masks import read_mask


@pytest.fixture
def trace(index, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*words, index=index, status=0):
        assert main(["trace", *map(str, words), "--index", str(index), "--out", "out"]) == status
        return json.loads(Path("out/results.json").read_text())["inputs"]

    return run


def verified(candidates):
    return [Path(c["path"]).stem for c in candidates if c["verified"]]


def composite(host, *donors):
    """The first donor is mirrored and shrunk, the second is turned."""
    image, mask = photo(host), np.zeros((160, 240), bool)
    pieces = (
        cv2.resize(photo(donors[0])[:, ::-1], None, None, 0.7, 0.7, cv2.INTER_AREA),
        np.rot90(photo(donors[-1])),
    )
    for piece, window in zip(
        pieces[: len(donors)], (np.s_[20:80, 30:100], np.s_[90:150, 140:210]), strict=False
    ):
        image[window], mask[window] = piece[30:90, 40:110], True
    Image.fromarray(image).save("query.jpg", quality=85)
    Path("masks").mkdir()
    Image.fromarray(mask).save("masks/query.png")
    return mask


def test_host_region_and_both_donors_are_found(trace):
    truth = composite(1, 2, 3)
    (entry,) = trace("query.jpg")
    assert verified(entry["host"])[0] == "1"
    assert sorted(verified(entry["donor"])) == ["2", "3"]
    mask = read_mask(Path("out") / entry["mask"])
    assert (mask & truth).sum() / (mask | truth).sum() > 0.9


def test_absent_sources_are_none_found(trace):
    composite(101, 102)
    for words in ((), ("--masks", "masks")):
        (entry,) = trace("query.jpg", *words)
        assert entry["host"], "candidates are still ranked"
        assert verified(entry["host"] + entry["donor"]) == []
        assert Path("out/report.html").read_text().count("none found") == 2


def test_a_donor_is_found_without_its_host(trace):
    composite(101, 2)
    assert verified(trace("query.jpg", "--masks", "masks")[0]["donor"]) == ["2"]
    assert verified(trace("query.jpg")[0]["donor"]) == ["2"]


@pytest.mark.parametrize("method", ["hybrid", "zernike", "sift"])
def test_the_papers_method_ranks_and_does_not_verify(trace, method):
    composite(1, 2, 3)
    (entry,) = trace("query.jpg", "--masks", "masks", "--method", method)
    assert [Path(entry[role][0]["path"]).stem for role in ("host", "donor")] == ["1", "3"]
    assert verified(entry["host"] + entry["donor"]) == []


def test_a_file_is_not_its_own_source_but_its_copy_has_one(trace, originals):
    itself, copy = trace(originals / "4.png", shutil.copy(originals / "4.png", "renamed.png"))
    assert verified(itself["host"]) == []
    assert (verified(copy["host"]), copy["host"][0]["copy"], copy["donor"]) == (["4"], True, [])


def test_a_blots_sources_are_found_in_a_paper(trace):
    pdf = Pdf()
    pdf.page(pdf.image(figure([blot(1), blot(3)])[0])).page(
        pdf.image(figure([blot(1003), blot(2)])[0])
    )
    assert main(["index", pdf.save("earlier.pdf"), "--index", "papers"]) == 0
    new = Pdf()
    (entry,) = trace(new.page(new.image(figure([spliced(3)])[0])).save("new.pdf"), index="papers")
    sources = [entry[role][0] for role in ("host", "donor")]
    assert sorted((c["page"], c["verified"]) for c in sources) == [(1, True), (2, True)]


def test_bad_queries_are_named(trace):
    Path("masks").mkdir()
    cases = {
        "flat": (np.full((50, 50, 3), 9, "u1"), np.eye(50, dtype=bool)),
        "too small": (photo(1)[:9, :9], np.eye(9, dtype=bool)),
        "is empty": (photo(1), np.zeros((160, 240), bool)),
        "is 24×16": (photo(1), np.eye(16, 24, dtype=bool)),
        "no masks": (photo(1),),
    }
    for number, pictures in enumerate(cases.values()):
        for folder, picture in zip((".", "masks"), pictures, strict=False):
            Image.fromarray(picture).save(f"{folder}/{number}.png")
    entries = trace(*(f"{number}.png" for number in range(5)), "--masks", "masks", status=1)
    for entry, cause in zip(entries, cases, strict=True):
        assert cause in entry["error"]
        assert entry["path"] in entry["error"]


def test_a_donor_that_fills_most_of_the_picture_is_no_host(trace):
    image = photo(1)
    image[50:] = photo(2)[:110]
    Image.fromarray(image).save("query.png")
    (entry,) = trace("query.png")
    assert (verified(entry["host"]), verified(entry["donor"])) == (["1"], ["2"])


@pytest.mark.parametrize("tint", [0, 9])
def test_an_exact_copy_needs_no_grain(trace, tint):
    y, x = np.indices((30, 90))
    grey = 230 - 150 * np.exp(-(((x - 30) / 14) ** 4) - ((y - 12) / 4) ** 2)
    band = np.dstack([grey, grey, grey + tint]).astype(np.uint8)
    for name, pixels in {"band": band, "twin": band, "mirrored": band[:, ::-1]}.items():
        Image.fromarray(pixels).save(f"{name}.png")
    assert main(["index", "band.png", "--index=bands"]) == 0
    for entry in trace("twin.png", "mirrored.png", index="bands"):
        assert (verified(entry["host"]), entry["host"][0]["copy"]) == (["band"], True)


@pytest.mark.parametrize("black", [60, 120])
def test_a_figure_with_clipped_levels_is_a_plain_copy_of_its_scan(trace, black):
    scan = blot(2, (120, 420))
    shown = ((scan[10:110, 30:390] - float(black)) / (255 - black)).clip(0) ** 1.4
    Image.fromarray(scan).save("scan.png")
    Image.fromarray(np.rint(255 * shown).astype(np.uint8)).save("figure.png")
    assert main(["index", "scan.png", "--index=scans"]) == 0
    (entry,) = trace("figure.png", index="scans")
    assert (verified(entry["host"]), entry["host"][0]["copy"]) == (["scan"], True)


def test_a_forged_blot_is_traced_to_its_host_and_donor(trace):
    image, _ = lanes(np.random.default_rng(1), blot(1), blot(2))
    Path("panels").mkdir()
    for seed in range(5):
        Image.fromarray(blot(seed)).save(f"panels/{seed}.png")
    Image.fromarray(image).save("query.png")
    assert main(["index", "panels", "--index=blots"]) == 0
    (entry,) = trace("query.png", index="blots")
    assert [Path(entry[role][0]["path"]).stem for role in ("host", "donor")] == ["1", "2"]
