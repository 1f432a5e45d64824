import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from tests.helpers import tiny_settings, write_papers
from urn_jax.core.errors import InputError
from urn_jax.data import checks, datasets, layouts
from urn_jax.data.lists import read_list
from urn_jax.data.samples import FileSample

_noise = np.random.default_rng(0)


def picture(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(_noise.integers(256, size=(12, 20), dtype=np.uint8)).save(path)


def mask(path, width=20, marked=3):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(np.tile(np.arange(width) < marked, (12, 1))).save(path)


def load(root, **overrides):
    splits, forge = datasets.load(tiny_settings(root, **overrides))
    checks.check(splits, forge)
    return splits


def classes(splits):
    """(spliced, pristine) counts in training with validation, and in test."""
    parts = [*splits.train, *splits.validation], splits.test
    return [(sum(s.spliced for s in p), sum(not s.spliced for s in p)) for p in parts]


@pytest.fixture
def root(dataset, tmp_path):
    return shutil.copytree(dataset, tmp_path / "my set")


def test_list_saved_on_windows(tmp_path):
    lines = ["", r"my images\a 1.PNG  my masks\a 1.png 1 ", "\t", '"b c.tif"\tNone\t0', ""]
    (tmp_path / "l.txt").write_bytes("\r\n".join(lines).encode("utf-8-sig"))
    assert read_list(tmp_path / "l.txt") == [
        FileSample(tmp_path / "my images/a 1.PNG", True, tmp_path / "my masks/a 1.png"),
        FileSample(tmp_path / "b c.tif", False),
    ]


@pytest.mark.parametrize("line", ["a.png 1", "a.png None 1", "a.png m.png 2"])
def test_bad_lines_are_numbered(tmp_path, line):
    (tmp_path / "l.txt").write_text(f"a.png None 0\n{line}\n")
    with pytest.raises(InputError, match=r"l\.txt, line 2"):
        read_list(tmp_path / "l.txt")


def test_the_authors_list_names(root):
    for split in ("train", "test"):
        lines = (root / f"{split}.txt").read_text().splitlines(keepends=True)
        (root / f"{split}.txt").unlink()
        (root / f"RSIIL_splicing_{split}.txt").write_text("".join(lines[::2]))
        (root / f"RSIIL_pristine_{split}.txt").write_text("".join(lines[1::2]))
    assert classes(load(root, data__name="rsiid")) == [(7, 7), (3, 3)]


def test_images_with_masks(tmp_path):
    for i in range(10):
        picture(tmp_path / f"images/{i}.jpg")
        mask(tmp_path / f"masks/{i}.png")
        picture(tmp_path / (f"pristine/{i}.png" if i else "images/clean.png"))
    with pytest.raises(InputError, match=r"clean\.png: no mask"):
        load(tmp_path)
    mask(tmp_path / "masks/clean.png", marked=0)
    splits = load(tmp_path)
    assert classes(splits) == [(7, 7), (3, 3)]
    assert splits.test == load(tmp_path, seed=5).test


def papers_of(samples):
    return {sample.group for sample in samples}


def test_folders_are_split_by_paper_but_for_the_papers_own_sets(tmp_path):
    train, validation, test = load(write_papers(tmp_path, 10, 4))
    assert list(map(len, map(papers_of, (train, validation, test)))) == [6, 1, 3]
    assert len(papers_of([*train, *validation, *test])) == 10
    assert test == load(tmp_path, seed=5).test
    train, _, test = load(tmp_path, data__name="scisp_h")
    assert papers_of(train) & papers_of(test)


def test_origins_tell_which_folders_are_one_paper(tmp_path):
    images = sorted((write_papers(tmp_path, 10, 2) / "images").rglob("*.png"))
    rows = (f"{path.relative_to(tmp_path)},lab{i // 4}\n" for i, path in enumerate(images))
    (tmp_path / "origins.csv").write_text("image,paper\n" + "".join(rows))
    splits = load(tmp_path)
    assert sorted(paper for split in splits for paper in papers_of(split)) == [
        f"lab{i}" for i in range(5)
    ]


def test_one_paper_cannot_be_split(tmp_path):
    with pytest.raises(InputError, match="no paper can be set aside"):
        load(write_papers(tmp_path, 1, 10))


@given(st.lists(st.tuples(st.integers(1, 40), st.integers(1, 40)), min_size=2, max_size=12))
def test_a_split_by_paper_is_near_7_to_3_and_has_both_classes_on_both_sides(sizes):
    samples = [
        FileSample(Path(f"{paper}/{spliced}-{i}.png"), bool(spliced), (), f"paper{paper}")
        for paper, counts in enumerate(sizes)
        for spliced, count in enumerate(counts)
        for i in range(count)
    ]
    train, test = layouts.split_by_paper(samples)
    assert len(train) + len(test) == len(samples)
    assert not papers_of(train) & papers_of(test)
    assert {s.spliced for s in train} == {s.spliced for s in test} == {False, True}
    assert abs(len(test) - 0.3 * len(samples)) <= max(map(sum, sizes))


@pytest.fixture
def biofors(tmp_path):
    root = tmp_path / "biofors"
    kinds = {f"p{p}": {f"{i}.png": "Blot/Gel" for i in range(5)} for p in range(11)}
    kinds["p5"]["0.png"] = "FACS"
    cut = {p: {f"{i}.png": [[5, 2, 7, 9]] for i in range(5)} for p in ("p0", "p1")}
    for paper, panels in kinds.items():
        for panel in panels:
            picture(root / paper / panel)
    for name, value in (("cstd_gt", cut), ("idd_gt", {"p2": {}}), ("classification", kinds)):
        (root / f"{name}.json").write_text(json.dumps(value))
    return root


def test_biofors(biofors):
    splits = load(biofors, data__name="biofors")
    assert classes(splits) == [(7, 7), (3, 3)]
    for sample in splits.test:
        assert sample.load().mask.sum() == 3 * 8 * sample.spliced
        assert sample.spliced or sample.paper not in ("p0", "p1", "p2")


def test_scisp_takes_other_pristine_blots_from_biofors(tmp_path, biofors):
    for i in range(7):
        picture(tmp_path / f"scisp/images/{i}.png")
        mask(tmp_path / f"scisp/masks/{i}.png")
    with pytest.raises(InputError, match=r"data\.biofors_root"):
        load(tmp_path / "scisp", data__name="scisp_c")
    sets = [load(biofors, data__name="biofors")]
    sets += [
        load(tmp_path / "scisp", data__name=n, data__biofors_root=biofors)
        for n in ("scisp_c", "scisp_h")
    ]
    pristine = [s.image for splits in sets for split in splits for s in split if not s.spliced]
    assert len(pristine) == len(set(pristine)) == 10 + 7 + 7
    assert biofors / "p5/0.png" not in pristine


@pytest.mark.parametrize(
    "names",
    [
        "forgery forgery_map pristine",
        "forgery host_gt host",
        "host host_map host_pristine",
        "host_forgery host_map host",
    ],
)
def test_rsiid_keeps_a_forgery_with_its_original(tmp_path, names):
    forged, truth, original = (f"figure_{name}.png" for name in names.split())
    for i in range(11):
        folder = (
            tmp_path / f"{'trainset' if i % 2 else 'testset'}/simple/forgery/cell/splicing/{i:05}"
        )
        picture(folder / forged)
        mask(folder / truth)
        mask(folder / "figure_donor_gt.png", marked=9)
        picture(folder / original)
    shutil.copy(tmp_path / "testset/simple/forgery/cell/splicing/00000" / original, folder)
    splits = load(tmp_path, data__name="rsiid")
    assert [pristine for _, pristine in classes(splits)] == [7, 3]
    assert sum(spliced for spliced, _ in classes(splits)) == 11
    assert not papers_of(splits.train) & papers_of(splits.test)
    assert {(s.image.name, s.load().mask.sum()) for s in splits.test} == {
        (forged, 36),
        (original, 0),
    }
    (folder / original).unlink()
    with pytest.raises(InputError, match=r"00010: has none of figure_host_pristine"):
        load(tmp_path, data__name="rsiid")


def first(root, pattern):
    return min(root.glob(pattern))


FAULTS = {
    r"00000.*not a PNG": lambda r: first(r, "train/images/*").write_text("x"),
    r"masks/00000.*No such file": lambda r: first(r, "train/masks/*").unlink(),
    r"masks/00014.*the mask is 33×12": lambda r: mask(first(r, "test/masks/*"), 33),
    r"00015.*both splits.*00001": lambda r: shutil.copy(
        first(r, "train/images/*pristine*"), first(r, "test/images/*pristine*")
    ),
    r"test split is empty": lambda r: (r / "test.txt").write_text("\n"),
    r"test\.txt: cannot be read": lambda r: (r / "test.txt").unlink(),
}


@pytest.mark.parametrize("message", FAULTS)
def test_faults_name_the_file(root, message):
    FAULTS[message](root)
    with pytest.raises(InputError, match=message):
        load(root)


def test_missing_data_set_says_where_to_get_it(tmp_path):
    with pytest.raises(InputError, match=r"nowhere.*zenodo.*quickstart"):
        load(tmp_path / "nowhere", data__name="scisp_c")


def test_forge_has_nothing_from_validation_or_test_papers(root, tmp_path):
    images = [line.split()[0] for s in ("train", "test") for line in (root / f"{s}.txt").open()]
    rows = "".join(f"{image},paper{i // 2}\n" for i, image in enumerate(images))
    (root / "origins.csv").write_text(f"image,paper\n{rows}")
    for paper in ("paper0", "paper1", "paper9", "extra"):
        picture(tmp_path / "panels" / paper / "a.png")
    config = tiny_settings(
        root,
        forge__panels=tmp_path / "panels",
        data__validation_groups="paper1",
        forge__validation=4,
    )
    splits, forge = datasets.load(config)
    assert forge.library.papers == {"extra", "paper0", *(f"paper{i}" for i in range(2, 7))}
    assert [sample.group for sample in splits.validation] == ["paper1"] * 6


@given(st.lists(st.tuples(st.booleans(), st.sampled_from("abcdefgh")), min_size=1), st.floats(0, 1))
def test_validation_never_takes_all_of_a_class(members, share):
    samples = [FileSample(None, spliced, (), paper) for spliced, paper in members]
    held = datasets.hold_out(samples, share, 0)
    assert {s.spliced for s in samples if s.group not in held} == {s.spliced for s in samples}
