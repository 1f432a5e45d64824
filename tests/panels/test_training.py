"""The composer's labels, the benchmark's arithmetic, and the files that hold labels and weights."""

import itertools
from pathlib import Path

import cv2
import jax
import numpy as np
import pytest

from benchmarks.panels import against_labels
from tools.fixtures.manuscripts import blot, figure
from tools.panels import replay
from tools.panels.composer import compose_figure, compose_files
from tools.panels.examples import Example, blank_batch, draw_example
from tools.panels.labels import read_labels
from tools.panels.stock import gather
from tools.panels.train import share_of_rate
from urn_jax.core.boxes import Box
from urn_jax.panels.canvas import KINDS
from urn_jax.panels.finder import SHIPPED, Panel
from urn_jax.panels.weights import load_variables, save_variables

LABELS = Path(__file__).parents[2] / "benchmarks" / "labels"


@pytest.fixture(scope="module")
def stock(tmp_path_factory):
    root = tmp_path_factory.mktemp("figures")
    page, boxes = figure([blot(0), blot(1)])
    cv2.imwrite(root / "a.png", page)
    rows = [f"a.png,{','.join(map(str, box))},blot" for box in boxes]
    (root / "labels.csv").write_text("\n".join(["figure,x0,y0,x1,y1,kind", *rows]))
    return gather(read_labels(root, root / "labels.csv"), {})


@pytest.mark.parametrize("compose", [compose_figure, compose_files])
def test_composed_panels_lie_on_the_page_and_apart(compose, stock, rng):
    pages = [compose(rng, stock) for _ in range(20)]
    assert {kind for page in pages for kind in page.kinds} == set(KINDS)
    for page in pages:
        boxes = [Box(*map(round, box)) for box in page.boxes]
        assert all(box.area and box & Box.around(page.pixels) == box for box in boxes)
        assert all(box.of(page.pixels)[..., 3].all() for box in boxes)
        assert not any((a & b).area for a, b in itertools.combinations(boxes, 2))


def test_targets_follow_a_real_figure_through_zooms_and_flips(stock, rng, monkeypatch):
    monkeypatch.setattr("tools.panels.examples._REAL_SHARE", 1)
    monkeypatch.setattr("tools.panels.examples._REFILLED", 0)
    monkeypatch.setattr("tools.panels.replay._TRANSPOSED", 0.5)
    monkeypatch.setattr("tools.panels.replay._UPSIDE_DOWN", 0.5)
    varied = jax.jit(replay.varied)
    for seed in range(20):
        example = jax.device_get(varied(draw_example(rng, stock), jax.random.key(seed)))
        assert (example.kind[example.core[::2, ::2] == 1] == KINDS.index("blot")).all()
        under_cores = example.canvas[::2, ::2][example.core > 0.5].astype(int)
        assert (under_cores[:, :3] < 253).all(), "the page is white, and the blots are not"
        assert (np.ptp(under_cores[:, :3], axis=1) < 20).all(), "the bars are blue"


def test_batches_come_from_the_latest_examples_and_never_from_empty_rows():
    tiny = Example(*(x[:, :4, :4] for x in blank_batch(2)))
    fresh = (tiny._replace(core=tiny.core + number) for number in itertools.count(1))
    with replay.pools(fresh, size=6) as pools:
        for step, pool in enumerate(pools):
            newest = pool.count // 2
            drawn = set(np.unique(replay.draw(pool, 0, step, size=64).core))
            assert drawn == set(range(max(newest - 2, 1), newest + 1))
            if newest > 4:
                break


def test_the_rate_rises_holds_and_ends_at_zero():
    assert [share_of_rate(x) for x in (0, 0.01, 0.3, 0.7, 1, 1.2)] == pytest.approx(
        [0, 0.5, 1, 0.5, 0, 0]
    )


def test_the_benchmark_counts_misses_and_false_panels():
    a, b, c, d = (Box(20 * i, 0, 20 * i + 10, 10) for i in range(4))
    truth = [(a, "blot"), (b, "blot"), (c, "photograph"), (d, "unsure")]
    said = [Panel(a, "blot"), Panel(b._replace(y1=6), "blot"), Panel(c, "blot"), Panel(d, "blot")]
    outcomes = list(against_labels(truth, said))
    assert [ok for name, ok in outcomes if name == "Found: blot"] == [True, False]
    assert [ok for name, ok in outcomes if name == "Found: photograph"] == [False]
    assert [ok for name, ok in outcomes if name == "Right: blots"] == [True, True, False]


def test_no_paper_has_two_roles():
    paths = [LABELS / f"{role}.csv" for role in ("train", "validation", "test", "unseen")]
    roles = [{figure.paper for figure in read_labels(Path(), path)} for path in paths]
    assert all(roles)
    assert not any(a & b for a, b in itertools.combinations(roles, 2))


def test_weights_are_saved_as_they_were_loaded(tmp_path):
    save_variables(load_variables(SHIPPED), tmp_path / "again")
    assert (tmp_path / "again").read_bytes() == SHIPPED.read_bytes()
