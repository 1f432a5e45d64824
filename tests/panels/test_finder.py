"""The shipped finder, on figures that are drawn apart from the composer that it was trained on."""

import subprocess
import sys

import cv2
import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from tools.fixtures.manuscripts import blot, figure, spliced
from tools.fixtures.photos import photo
from urn_jax.core.boxes import Box
from urn_jax.data.degradations import jpeg
from urn_jax.panels import prediction
from urn_jax.panels.canvas import Maps
from urn_jax.panels.finder import Panel, find_panels, is_blot


def page_with(pictures, columns, gap):
    """A grid on a white page, and its boxes."""
    height, width = pictures[0].shape[:2]
    page, boxes = np.full((400, 560, 3), 255, np.uint8), []
    for number, picture in enumerate(pictures):
        x, y = 30 + number % columns * (width + gap), 30 + number // columns * (height + gap)
        boxes.append(Box(x, y, x + width, y + height))
        boxes[-1].of(page)[:] = picture
    return page, boxes


def test_strips_are_found_to_the_pixel_and_the_chart_is_left_alone():
    page, boxes = figure([blot(0), blot(8, (30, 220)), spliced(3), spliced(4)])
    assert find_panels(page) == ([Panel(box, "blot") for box in boxes], [])


@pytest.mark.parametrize(("zoom", "quality"), [(1, 70), (3, 90)])
def test_no_frame_is_left_in_a_rescaled_and_compressed_strip(zoom, quality):
    page, boxes = figure([blot(0), blot(8, (30, 220)), spliced(3), spliced(4)])
    page = jpeg(cv2.resize(page, None, None, zoom, zoom, cv2.INTER_CUBIC), quality)
    panels = find_panels(page).panels
    assert [panel.kind for panel in panels] == ["blot"] * 4
    for panel, box in zip(panels, boxes, strict=True):
        assert panel.box.iou(box.scaled(zoom)) > 0.85
        assert panel.box & box.scaled(zoom) == panel.box


@pytest.mark.parametrize("step", [0, -25, -60])
@pytest.mark.parametrize("part", [np.s_[:, 110:], np.s_[26:]])
def test_a_bare_spliced_blot_is_one_whole_panel(step, part):
    panel = blot(1)
    panel[part] = (blot(2)[part].astype(int) + step).clip(0, 255)
    assert find_panels(panel) == ([Panel(Box.around(panel), "blot")], [])


@pytest.mark.parametrize("tone", [0, 255])
def test_a_drawn_line_or_a_gap_ends_a_panel(tone):
    panel = spliced(3)
    panel[:, 109:112] = tone
    page, (box,) = figure([panel])
    halves = [box.span(1, 0, 109), box.span(1, 112, box.width)]
    assert [panel.box for panel in find_panels(page).panels] == halves


def test_a_frame_around_many_close_strips_hides_none():
    page, boxes = page_with([blot(seed, (26, 120)) for seed in range(36)], columns=4, gap=3)
    cv2.rectangle(page, (12, 12), (548, 310), (0, 0, 0), 2)
    panels = find_panels(page).panels
    assert len(panels) == 36
    assert all(any(box.iou(panel.box) > 0.85 for panel in panels) for box in boxes)


def test_pictures_one_pixel_apart_are_each_found_and_are_no_blots():
    page, boxes = page_with([photo(seed, (110, 130)) for seed in range(6)], columns=3, gap=1)
    panels = find_panels(page).panels
    assert [panel.box for panel in panels] == boxes
    assert {panel.kind for panel in panels} <= {"micrograph", "photograph"}


@pytest.mark.parametrize("cross", [None, (75, 75), (100, 40)])
def test_a_dot_plot_is_one_flow_plot_within_its_axes_whatever_its_quadrants(cross, rng):
    plot = np.full((150, 150, 3), 255, np.uint8)
    events = np.vstack([rng.normal((105, 40), 11, (3000, 2)), rng.normal((45, 100), 8, (900, 2))])
    plot[tuple(events.astype(int).clip(0, 149).T)] = 0
    if cross:
        plot[cross[0]] = plot[:, cross[1]] = 0
    page, (box,) = page_with([plot], 1, 0)
    cv2.rectangle(page, (box.x0 - 1, box.y0 - 1), box[2:], (0, 0, 0))
    assert find_panels(page).panels == [Panel(box, "flow")]


def test_the_quadrants_of_a_flow_plot_are_joined(monkeypatch):
    core, kinds = np.zeros((100, 100), np.float32), np.zeros((50, 50, 5), np.float32)
    core[13:47, 13:47] = core[13:47, 53:87] = core[53:87, 13:47] = kinds[..., 3] = 1
    monkeypatch.setattr(prediction, "predict", lambda *_: Maps(core, kinds))
    ((box, kind),) = find_panels(photo(0, (200, 200))).panels
    assert kind == "flow" and box.iou(Box(20, 20, 180, 180)) > 0.9


def test_flow_plots_that_share_a_frame_stay_apart(monkeypatch):
    core, kinds = np.zeros((70, 112), np.float32), np.zeros((35, 56, 5), np.float32)
    core[13:57, 9:53] = core[13:57, 59:103] = kinds[..., 3] = 1
    monkeypatch.setattr(prediction, "predict", lambda *_: Maps(core, kinds))
    assert [panel.kind for panel in find_panels(photo(0, (140, 224))).panels] == ["flow"] * 2


@pytest.mark.parametrize(
    ("tint", "odds", "kind"), [(1, 0.55, "blot"), (0.3, 0.55, "photograph"), (0.3, 0.9, "blot")]
)
def test_a_blot_in_colour_must_be_beyond_doubt(tint, odds, kind, monkeypatch):
    core, kinds = np.zeros((24, 110), np.float32), np.zeros((12, 55, 5), np.float32)
    core[3:-3, 3:-3], kinds[:] = 1, (odds, 0, 1 - odds, 0, 0)
    monkeypatch.setattr(prediction, "predict", lambda *_: Maps(core, kinds))
    picture = np.uint8(blot(0, (48, 220)) * (tint, tint, 1))
    assert [panel.kind for panel in find_panels(picture).panels] == [kind]


def test_a_picture_without_a_core_is_unclaimed(monkeypatch):
    kinds = np.zeros((50, 50, 5), np.float32)
    kinds[..., -1], kinds[10:30, 5:25] = 1, (0, 1, 0, 0, 0)
    monkeypatch.setattr(prediction, "predict", lambda *_: Maps(np.zeros((100, 100)), kinds))
    assert find_panels(photo(0, (200, 200))) == ([], [Box(20, 40, 100, 120)])


def test_a_nearly_empty_strip_is_still_a_blot(rng):
    strip = np.full((26, 240), 180.0)
    strip[9:14, 205:230] = 10
    strip = cv2.GaussianBlur(strip + rng.normal(0, 2, strip.shape), (0, 0), 1.5).astype(np.uint8)
    assert find_panels(np.dstack([strip] * 3)).panels == [Panel(Box.around(strip), "blot")]


def test_a_whole_picture_is_a_blot_or_not():
    assert all(is_blot(blot(seed, shape)) for seed in range(3) for shape in ((48, 220), (300, 700)))
    assert not any(is_blot(photo(seed)) for seed in range(3))


@given(arrays(np.uint8, st.tuples(st.integers(1, 9), st.integers(1, 9))), st.integers(1, 24))
@example(np.arange(3000, dtype=np.uint8)[None], 1)
@example(np.arange(600, dtype=np.uint8)[:, None], 9)
def test_any_picture_gives_boxes_within_it(cells, zoom):
    pixels = np.dstack([cells.repeat(zoom, 0).repeat(zoom, 1)] * 3)
    panels, unclaimed = find_panels(pixels)
    for box in (*(panel.box for panel in panels), *unclaimed):
        assert box.area and box & Box.around(pixels) == box


def test_importing_the_finder_loads_no_jax():
    code = "import sys, urn_jax.panels.finder; sys.exit('jax' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
