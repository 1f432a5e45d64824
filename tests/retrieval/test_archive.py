import numpy as np
import pytest

from tools import archives
from tools.fixtures.photos import photo
from urn_jax.data.degradations import jpeg
from urn_jax.matching.affine import Change
from urn_jax.matching.descriptors import VARIANTS
from urn_jax.matching.exhibits import Exhibit
from urn_jax.matching.profiles import MICROGRAPH
from urn_jax.retrieval.archive import Archive
from urn_jax.retrieval.index.reader import Index


def found_in(folder, pixels):
    with Index(folder) as index:
        exhibit = Exhibit(np.ascontiguousarray(pixels), MICROGRAPH)
        matches = Archive(index).matches(exhibit, "new.pdf")
        return {index.origin(entry).path.rsplit("/")[-1]: found for entry, found in matches}


@pytest.mark.parametrize(("mirrored", "inverted"), VARIANTS)
def test_a_changed_copy_is_found_and_its_change_named(index, mirrored, inverted):
    copy = photo(7)[20:, 30:][:, :: -1 if mirrored else 1]
    ((name, found),) = found_in(index, jpeg(255 - copy if inverted else copy, 85)).items()
    change = Change.of(found.pose.matrix, found.pose.inverted)
    assert (name, change.mirrored, change.inverted) == ("7.png", mirrored, inverted)


def test_only_the_very_pixels_are_identical_and_a_stranger_has_no_match(index):
    assert found_in(index, np.rot90(photo(3)))["3.png"].identical
    assert not found_in(index, jpeg(photo(3), 90))["3.png"].identical
    assert found_in(index, photo(99)) == {}


def test_the_parts_of_a_joined_entry_keep_their_descriptors(tmp_path):
    archives.build(tmp_path / "index", [photo(seed) for seed in range(4)], 8)
    with Index(tmp_path / "index") as index:
        pictures = [index.pixels(entry) for entry in range(len(index))]
    assert len(pictures) == 8
    assert "6.png" in found_in(tmp_path / "index", jpeg(pictures[6], 90))
