"""Indexes of `photo(0)` and `photo(1)` at 96×128, as earlier releases wrote them."""

import json
import shutil
from pathlib import Path

import pytest
from PIL import Image

from tools.fixtures.photos import photo
from urn_jax.cli import main
from urn_jax.retrieval.index.reader import Index


@pytest.fixture(autouse=True, params=["format-1.zip", "index-0.2.0.zip"])
def _stored(request, tmp_path, monkeypatch):
    shutil.unpack_archive(Path(__file__).with_name(request.param), tmp_path)
    monkeypatch.chdir(tmp_path)


def hosts(*seeds):
    for seed in seeds:
        Image.fromarray(photo(seed, (96, 128))[8:, 8:]).save(f"query{seed}.jpg", quality=90)
    assert main(["trace", *(f"query{s}.jpg" for s in seeds), "--index=index", "--out=out"]) == 0
    inputs = json.loads(Path("out/results.json").read_text())["inputs"]
    return [[Path(c["path"]).stem for c in entry["host"] if c["verified"]] for entry in inputs]


def test_an_index_is_searched_and_extended():
    assert hosts(0, 1) == [["0"], ["1"]]
    Image.fromarray(photo(2, (96, 128))).save("2.png")
    assert main(["index", "2.png", "--index=index"]) == 0
    assert hosts(0, 1, 2) == [["0"], ["1"], ["2"]]


def test_an_index_gains_new_descriptors_without_its_source_files():
    with Index("index") as index:
        assert "lanes" not in index.vocabularies
    assert main(["index", "--index=index"]) == 0
    with Index("index") as index:
        assert (index.complete(), len(index.postings["lanes"])) == ({}, 1)
    assert hosts(0, 1) == [["0"], ["1"]]
