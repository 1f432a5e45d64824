"""From perfect maps and rough guesses back to the boxes that they came from."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from tools.panels.examples import WINDOW, targets
from tools.panels.stock import Page
from urn_jax.core.boxes import Box
from urn_jax.panels.canvas import CORE_STRIDE, margin_of_core
from urn_jax.panels.cores import find_cores
from urn_jax.panels.edges import meet_at_a_seam, snapped


def boxes_from(core_map):
    cores = [CORE_STRIDE * core for _, core in find_cores(core_map)]
    return [c + margin_of_core(min(c[2:] - c[:2])) * np.array([-1, -1, 1, 1]) for c in cores]


@given(st.floats(0, 20), st.floats(0, 20), st.floats(10, 200), st.floats(10, 110))
def test_decoding_undoes_the_targets_of_panels_that_touch(x, y, width, height):
    boxes = np.array([(x, y + i * height, x + width, y + (i + 1) * height) for i in range(2)])
    page = Page(np.full((WINDOW, WINDOW, 4), 255, np.uint8), boxes, ["blot", "flow"])
    np.testing.assert_allclose(boxes_from(targets(page).core), boxes, atol=0.5)


def test_a_leak_joins_no_cores_and_a_hole_divides_none():
    core = np.zeros((40, 60), np.float32)
    core[2:16, 5:55] = core[19:38, 5:55] = core[16:19, 20:30] = 1
    core[19:28, 30:55] = 0
    assert [cells for cells, _ in find_cores(core)] == [Box(5, 2, 55, 16), Box(5, 19, 55, 38)]


@given(st.lists(st.floats(-2.4, 2.4), min_size=4, max_size=4), st.integers(0, 4), st.booleans())
def test_a_rough_box_snaps_to_the_inside_of_its_frame(errors, frame, pale):
    page, box = np.full((80, 200, 3), 255, np.uint8), Box(30, 20, 170, 60)
    box.grown(frame, frame).of(page)[:] = 0
    grain = np.random.default_rng(0).integers(-3, 4, (box.height, box.width, 1))
    box.of(page)[:] = (250 if pale else 140) + grain
    assert snapped(page, np.add(box, errors), reach=3) == box


def test_a_side_without_an_edge_stays_unless_the_border_is_near():
    page = np.full((80, 200, 3), 255, np.uint8)
    assert snapped(page, np.array([30.2, 2, 198, 60]), reach=3) == Box(30, 0, 200, 60)


@given(st.integers(0, 255), st.booleans())
def test_only_a_line_with_two_sides_parts_two_boxes(tone, turned):
    page = np.full((40, 100, 3), 120, np.uint8)
    page[:, 50], page[:, 51:] = tone, 180
    boxes = [Box(0, 0, 50, 40), Box(51, 0, 100, 40)]
    if turned:
        page, boxes = page.swapaxes(0, 1), [Box(y0, x0, y1, x1) for x0, y0, x1, y1 in boxes]
    assert meet_at_a_seam(page, *boxes, reach=3) == (118 <= tone <= 182)
