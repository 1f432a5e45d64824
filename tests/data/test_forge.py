import csv

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import cross_val_score

from urn_jax.cli import main
from urn_jax.data.forge import Forge, Library, blemishes, marks, publication
from urn_jax.data.forge import sources as sourcing
from urn_jax.data.forge.drawn import draw_blot
from urn_jax.data.forge.forge import WAYS
from urn_jax.data.forge.tools import outline
from urn_jax.data.lists import read_list


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    root, rng = tmp_path_factory.mktemp("sources"), np.random.default_rng(0)
    shapes = [(8, 12), (20, 300), (400, 30), (1500, 1200), *[(60, 200)] * 27]
    for i, shape in enumerate(shapes):
        (root / f"blots/paper{min(i, 4)}").mkdir(parents=True, exist_ok=True)
        blot = Image.fromarray(draw_blot(rng, shape).astype(np.uint8))
        blot.save(root / f"blots/paper{min(i, 4)}/{i}.png")
    (root / "cells").mkdir()
    cells = cv2.resize(rng.integers(256, size=(20, 20, 3), dtype=np.uint8), (150, 150))
    Image.fromarray(cells).save(root / "cells/a.png")
    return root


@pytest.fixture(scope="module")
def forge(sources):
    return Forge(Library.from_folders([sources / "blots"], [sources / "cells"]))


@pytest.fixture(scope="module")
def made(forge):
    return [forge(0, i) for i in range(1200)]


def test_is_a_pure_function_of_seed_and_index(forge, made):
    np.testing.assert_equal(forge(0, 7), made[7])
    assert not np.array_equal(forge(1, 7).example.image, made[7].example.image)


@settings(max_examples=300)
@given(st.integers(0, 10**6), st.sampled_from([(16, 16), (32, 256), (128, 48)]), st.booleans())
def test_fits_its_canvas_and_has_a_mask_only_if_spliced(forge, seed, canvas, spliced):
    image, mask = forge.draw(np.random.default_rng(seed), canvas, spliced).example
    assert (image.dtype, image.shape) == (np.uint8, (*mask.shape, 3))
    assert np.less_equal(mask.shape, canvas).all()
    assert mask.any() == spliced


def test_covers_every_way_and_samples_by_paper(made):
    assert {m.way for m in made} == {"pristine", *WAYS}
    assert {m.finish for m in made} == {
        "",
        *["cut", "feathered", "hairline", "blurred", "healed", "inpainted"],
    }
    assert any(cv2.connectedComponents(m.example.mask.view(np.uint8))[0] > 2 for m in made)
    declared = [m for m in made if m.declared and m.way == "pristine"]
    assert declared and not any(m.example.mask.any() for m in declared)
    # paper4 has 27 of the 32 panels.
    assert np.mean([m.paper == "paper4" for m in made]) < 0.4


def test_size_and_global_statistics_do_not_give_the_label_away(made):
    def statistics(image):
        grey = image.mean(-1)
        detail = [np.abs(np.diff(grey, axis=axis)).mean() for axis in (0, 1)]
        levels = np.percentile(grey, (5, 50, 95))
        return [*grey.shape, grey.mean(), grey.std(), image.std(-1).mean(), *levels, *detail]

    features = [statistics(m.example.image) for m in made]
    forest = RandomForestClassifier(60, min_samples_leaf=5, random_state=0)
    labels = [m.way != "pristine" for m in made]
    assert cross_val_score(forest, features, labels, cv=3, scoring="roc_auc").mean() < 0.57


@pytest.fixture
def unaltered(tmp_path, monkeypatch):
    """A forge on one picture, which does nothing but edit it, scale it and surround it."""

    def forge_on(picture):
        Image.fromarray(picture.astype(np.uint8)).save(tmp_path / "a.png")
        return Forge(Library.from_folders([tmp_path]), drawn=0)

    def publish(rng, picture, shape):
        return np.dstack([cv2.resize(picture, shape[::-1], interpolation=cv2.INTER_AREA)] * 3), None

    for module in (blemishes, marks):
        monkeypatch.setattr(module, "CHANCES", {})
    monkeypatch.setattr(sourcing, "varied", lambda rng, image: image)
    monkeypatch.setattr(publication, "publish", publish)
    return forge_on


@pytest.mark.parametrize(("way", "axis"), [("vremove", 1), ("hremove", 0)])
def test_the_mask_lies_on_the_seam(unaltered, way, axis):
    """On a ramp, any two windows differ by a constant, so a removal's seam is the only jump."""
    forge, checked = unaltered(45 + np.add.outer(np.arange(90), np.arange(110))), 0
    for made in (forge(0, i) for i in range(0, 600, 2)):
        image, mask = (array.swapaxes(1, axis) for array in made.example)
        bare = image.min() >= 45 and np.abs(np.diff(image[..., 0].astype(int), axis=0)).max() < 9
        if made.way == way and made.finish == "cut" and bare and not made.declared:
            jumps = np.abs(np.diff(image[..., 0].astype(int), axis=1)).argmax(1)
            assert mask[np.arange(len(mask)), jumps].mean() > 0.9
            checked += 1
    assert checked > 3


def test_the_mask_stays_out_of_a_margin(unaltered):
    forge, margins = unaltered(np.random.default_rng(0).integers(130, 170, (90, 200))), 0
    for made in (forge(0, i) for i in range(0, 600, 2)):
        image, mask = made.example
        if made.way.startswith("v") and (image[:2] == 255).all():
            assert mask.any() and not mask[:2].any()
            margins += 1
    assert margins > 1


def test_command_writes_a_set_whose_splits_share_no_paper(sources, tmp_path, capsys):
    command = ["forge", str(sources / "blots"), "--out", str(tmp_path / "set"), "--count", "30"]
    assert main([*command, "--microscopy", str(sources / "cells"), "--regions"]) == 0
    train, test = (read_list(tmp_path / "set" / f"{name}.txt") for name in ("train", "test"))
    assert (len(train), len(test)) == (21, 9)
    assert not {s.paper for s in train} & {s.paper for s in test}
    assert all(s.load().mask.any() == s.spliced for s in train + test)
    with open(tmp_path / "set/origins.csv") as file:
        assert [row["way"] != "pristine" for row in csv.DictReader(file)] == [True, False] * 15
    assert main(command) == 2
    assert "not empty" in capsys.readouterr().err


def test_regions_mark_all_of_a_pasted_patch(sources):
    library = Library.from_folders([], [sources / "cells"])
    junction, region = (Forge(library, 0, regions)(0, 2).example for regions in (False, True))
    np.testing.assert_array_equal(junction.image, region.image)
    border = outline(region.mask.view(np.uint8)) > 0
    assert junction.mask[border].all()
    assert (region.mask & ~junction.mask).any()
