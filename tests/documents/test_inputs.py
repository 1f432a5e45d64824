import os
from pathlib import Path

import pytest

from tools.fixtures.manuscripts import blot, png
from urn_jax.core.errors import InputError
from urn_jax.documents.figures import file_digest
from urn_jax.documents.inputs import find_inputs


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def touch(*names):
    for name in names:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).touch()


def test_every_file_in_a_folder_is_accounted_for():
    read = ["in/a.GIF", "in/b.PDF", "in/c.jfif", "in/scan", "in/sub/a.Tiff", "in/sub/b.gel"]
    others = ["in/.DS_Store", "in/d.eps", "in/e.doc", "in/f.zip", "in/notes.txt", "in/~$b.docx"]
    touch(*read, *others)
    Path("in/scan").write_bytes(png(blot(0)).getvalue())
    Path("in/d.eps").write_text("%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 9 9\n")
    os.mkfifo("in/pipe.png")
    files, passed_over = find_inputs(["in", "gone"])
    assert files == [*read, "gone"]
    assert sorted(passed_over) == sorted([*others, "in/pipe.png"])
    assert "export a PDF" in passed_over["in/d.eps"]


def test_linked_folders_are_followed_once():
    touch("in/a.png", "elsewhere/b.png")
    os.symlink("../elsewhere", "in/linked")
    os.symlink("../in", "elsewhere/back")
    files, passed_over = find_inputs(["in"])
    assert files == ["in/a.png", "in/linked/b.png"]
    assert passed_over == {"in/linked/back": "the same folder as in"}


def test_all_names_of_a_file_are_one_input(tmp_path):
    touch("in/b.png")
    os.symlink("b.png", "in/a.png")
    os.link("in/b.png", "in/c.png")
    names = ["in/b.png", "./in/b.png", str(tmp_path / "in/b.png"), "in/a.png", "in/c.png"]
    assert find_inputs(names) == (["in/b.png"], {})
    links = dict.fromkeys(["in/a.png", "in/c.png"], "the same file as in/b.png")
    assert find_inputs(["in"]) == (["in/b.png"], links)
    assert find_inputs(["./in", "in/b.png", "in"]).files == ["./in/b.png"]
    assert len(find_inputs(["./in", "in/b.png", "in"]).passed_over) == 2


def test_a_folder_with_nothing_to_read_is_an_error():
    touch("in/notes.txt")
    (path,) = find_inputs(["in"]).files
    with pytest.raises(InputError, match="in: the folder has no file"):
        file_digest(path)
