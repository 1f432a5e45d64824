import hypothesis
import hypothesis.strategies as st
import numpy as np
import pytest

from urn_jax.matching.affine import Change
from urn_jax.report import shapes, wording
from urn_jax.screening.findings import Location


@pytest.mark.parametrize(
    ("location", "words"),
    [
        (Location("/home/me/a.pdf", 6, 9, label="Figure 4B"), "Figure 4B, page 6"),
        (Location("/home/me/a.pdf", 6, 9), "Page 6, picture 9"),
        (Location("a.PPTX", 2, 3), "Slide 2, picture 3"),
        (Location("a.docx", None, 3), "Picture 3"),
        (Location("/home/me/Scan.tif", 2, 2), "Scan.tif, frame 2"),
    ],
)
def test_a_place_is_named_as_the_paper_names_it_and_without_folders(location, words):
    assert wording.where(location) == words


@pytest.mark.parametrize(
    ("facts", "words"),
    [
        ({"angle": 0.4, "scale": 1.01}, "at the same size and angle"),
        ({"mirrored": True, "scale": 0.5}, "mirrored, reduced to 50%"),
        ({"mirrored": True, "angle": -179.5}, "mirrored top to bottom"),
        ({"angle": -90}, "turned 90° clockwise"),
        ({"stretch": 1.25, "inverted": True}, "stretched by 25%, with light and dark exchanged"),
    ],
)
def test_a_change_is_put_in_words(facts, words):
    assert wording.change(Change(False, 0, 1, 1, False)._replace(**facts)) == words


@hypothesis.given(st.sets(st.lists(st.sampled_from("abc"), min_size=1, max_size=4).map("/".join)))
def test_short_names_tell_files_apart(relative):
    paths = [f"/private/{path}.pdf" for path in relative]
    names = wording.short_names(paths)
    assert len(set(names.values())) == len(paths)
    assert all(path.endswith(name) for path, name in names.items())


def test_a_map_between_unit_squares_takes_a_mirrored_corner_to_its_corner():
    first, second = np.zeros((10, 40)), np.zeros((20, 80))
    mirrored_and_doubled = np.array([[-2, 0, 78.5], [0, 2, 0.5], [0, 0, 1]])
    assert shapes.unit_map(mirrored_and_doubled, first, second) == [-1, 0, 0, 1, 1, 0]
