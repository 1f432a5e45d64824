import collections
import gc
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tests.helpers import contents
from tools.fixtures.manuscripts import blot, figure
from tools.fixtures.photos import photo
from urn_jax.cli import main
from urn_jax.core.boxes import Box
from urn_jax.retrieval.index.reader import Index
from urn_jax.retrieval.index.writer import writing
from urn_jax.retrieval.search import Query, search
from urn_jax.retrieval.strategies import PHOTOGRAPHS

SHAPE = (64, 96)


@pytest.fixture(autouse=True)
def three_images(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("images").mkdir()
    add(0, 1, 2)
    update()


def add(*seeds):
    for seed in seeds:
        Image.fromarray(photo(seed, SHAPE)).save(f"images/{seed}.png")


def update(status=0):
    assert main(["index", "images", "--index", "index"]) == status


def source_of(seed):
    index = Index("index")
    found = search(index, Query(photo(seed, SHAPE), PHOTOGRAPHS), np.ones(SHAPE, bool), ["upright"])
    return [Path(index.origin(match.entry).path).stem for match in found if match.verified]


def test_unchanged_files_are_skipped(capsys):
    before = contents(Path("index"))
    update()
    assert contents(Path("index")) == before
    os.utime("images/0.png")
    update()
    assert capsys.readouterr().out.count("0 new or changed, 3 unchanged") == 2


def test_new_changed_and_deleted_files_are_followed():
    add(3, 4, 5, 6, 7)
    update()
    add(8)
    Image.fromarray(photo(50, SHAPE)).save("images/3.png")
    for gone in (0, 1):
        os.remove(f"images/{gone}.png")
    update()
    assert len(Index("index")) == 7
    assert [source_of(seed) for seed in (0, 3, 50, 2, 7, 8)] == [[], [], ["3"], ["2"], ["7"], ["8"]]


def test_a_missing_folder_deletes_nothing():
    shutil.move("images", "unplugged")
    update(status=1)
    assert source_of(1) == ["1"]


def test_the_vocabulary_is_learned_again_and_small_segments_merge():
    sizes = []
    for seed in range(3, 12):
        add(seed)
        update()
        sizes.append(Index("index").vocabularies["patches"].size)
        assert len(list(Path("index").glob("segment-*"))) <= 8
    assert sizes[-1] > sizes[-2] == sizes[0]
    assert [source_of(seed) for seed in (0, 11)] == [["0"], ["11"]]


def test_a_kill_leaves_the_previous_index_whole():
    add(*range(3, 14))
    killed = (
        "import os, urn_jax.cli, urn_jax.core.files as f; f.write_bytes = lambda *_: "
        "os.kill(os.getpid(), 9); urn_jax.cli.main(['index', 'images', '--index', 'index'])"
    )
    assert subprocess.run([sys.executable, "-c", killed], check=False).returncode == -9
    assert (len(Index("index")), source_of(1), source_of(5)) == (3, ["1"], [])
    update()
    assert (source_of(5), len(list(Path("index").glob("*-*")))) == (["5"], 2)


def test_a_second_writer_is_refused(capsys):
    with writing(Path("index")):
        update(status=2)
    assert "another job" in capsys.readouterr().err


def test_another_folder_is_never_made_an_index():
    before = contents(Path("images"))
    assert main(["index", "images", "--index", "images"]) == 2
    assert contents(Path("images")) == before


@pytest.mark.parametrize("pattern", ["index.json", "segment-*/sift-places.npy", "vocabulary-*/*"])
def test_damage_is_named(pattern, capsys):
    path = next(Path("index").glob(pattern))
    path.write_bytes(path.read_bytes()[:-30])
    assert main(["trace", "images/0.png", "--index", "index", "--out", "out"]) == 2
    assert "index: the index is damaged" in capsys.readouterr().err


def test_a_newer_format_is_refused(capsys):
    Path("index/index.json").write_text(json.dumps({"format": 99}))
    update(status=2)
    assert "newer urn-jax" in capsys.readouterr().err


@pytest.mark.parametrize("mount", ["images", "images/drive"])
def test_an_empty_mount_point_deletes_nothing(mount, capsys):
    Path("images/drive/2021").mkdir(parents=True)
    Image.fromarray(photo(9, SHAPE)).save("images/drive/2021/9.png")
    update()
    shutil.move(mount, "unplugged")
    Path(mount).mkdir()
    Path(mount, ".keep").touch()
    update(status=int(mount == "images"))
    assert (len(Index("index")), source_of(9)) == (4, ["9"])
    assert "not mounted" in capsys.readouterr().out


def test_a_folder_that_was_deleted_is_dropped():
    Path("images/old").mkdir()
    Image.fromarray(photo(9, SHAPE)).save("images/old/9.png")
    update()
    shutil.rmtree("images/old")
    update()
    assert source_of(9) == []


def test_a_renamed_folder_is_followed(capsys):
    def hosts(path):
        assert main(["trace", path, "--index=index", "--out=out"]) == 0
        (entry,) = json.loads(Path("out/results.json").read_text())["inputs"]
        return [os.path.relpath(host["path"]) for host in entry["host"] if host["verified"]]

    os.rename("images", "renamed")
    shutil.copy("renamed/1.png", "copy.png")
    assert (hosts("renamed/1.png"), hosts("copy.png")) == ([], ["images/1.png"])
    assert main(["index", "renamed", "--index=index"]) == 0
    assert (
        "3 pictures. Files: 0 new or changed, 0 unchanged, 0 deleted, 3 moved"
        in capsys.readouterr().out
    )
    assert (hosts("renamed/1.png"), hosts("copy.png")) == ([], ["renamed/1.png"])


@pytest.mark.skipif(not os.path.isdir("/proc/self"), reason="needs Linux's view of a process")
def test_nothing_is_mapped_or_open_when_it_is_deleted(monkeypatch):
    def held(folder):
        names = [os.path.realpath(path) for path in Path("/proc/self/fd").iterdir()]
        names += Path("/proc/self/maps").read_text().split()
        return [name for name in names if name.startswith(os.path.realpath(folder))]

    def rmtree(path, *args, **options):
        deleted[Path(path).name.strip(".").split("-")[0]] += held(path)
        real(path, *args, **options)

    deleted, real = collections.defaultdict(list), shutil.rmtree
    monkeypatch.setattr(shutil, "rmtree", rmtree)
    gc.disable()
    try:
        with Index("index"):
            assert held("index")
        add(*range(3, 12))
        update()
        for command in ("trace", "detect"):
            assert main([command, "images/0.png", "--index=index", "--out=out"]) == 0
        assert held("index") == []
    finally:
        gc.enable()
    assert deleted == {"segment": [], "vocabulary": [], "urn": []}


def test_a_large_figure_is_indexed_with_its_panels():
    page, boxes = figure([blot(seed, (70, 320)) for seed in range(4)])
    Image.fromarray(page).save("images/figure.png")
    update()
    with Index("index") as index:
        found = [
            index.origin(e).box for e in index.entries_of(os.path.realpath("images/figure.png"))
        ]
    assert found[0] == Box.around(page)
    assert all(max(box.iou(other) for other in found) > 0.8 for box in boxes)
