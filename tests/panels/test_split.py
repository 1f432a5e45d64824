import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from tools.fixtures.manuscripts import blot, figure, spliced
from urn_jax.core.boxes import Box
from urn_jax.data.degradations import jpeg
from urn_jax.panels.split import split


@pytest.mark.parametrize(("zoom", "quality"), [(1, 100), (1, 70), (3, 90)])
def test_each_strip_is_a_panel_without_its_frame(zoom, quality):
    page, boxes = figure([blot(0), blot(8, (30, 220)), spliced(3), spliced(4)])
    page = jpeg(cv2.resize(page, None, None, zoom, zoom, cv2.INTER_CUBIC), quality)
    panels = split(page)
    assert [panel.kind for panel in panels] == ["blot"] * 4, "a splice must not divide its panel"
    for panel, box in zip(panels, boxes, strict=True):
        assert panel.box.iou(box.scaled(zoom)) > 0.8
        assert panel.box & box.scaled(zoom) == panel.box


def test_a_declared_splice_is_two_panels():
    panel = spliced(3)
    panel[:, 109:112] = 0
    assert len(split(figure([panel])[0])) == 2


def test_a_box_around_the_figure_hides_nothing():
    page = np.pad(figure([blot(1), blot(2)])[0], ((2, 2), (2, 2), (0, 0)))
    assert len(split(np.pad(page, ((20, 20), (20, 20), (0, 0)), constant_values=255))) == 2


@given(arrays(np.uint8, st.tuples(st.integers(1, 9), st.integers(1, 9))), st.integers(1, 24))
def test_any_picture_gives_boxes_within_it(cells, zoom):
    pixels = np.dstack([cells.repeat(zoom, 0).repeat(zoom, 1)] * 3)
    assert all(box.area and box & Box.around(pixels) == box for box, _ in split(pixels))
