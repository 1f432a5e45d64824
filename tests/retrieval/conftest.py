import pytest
from PIL import Image

from tools.fixtures.photos import photo
from urn_jax.cli import main


@pytest.fixture(scope="session")
def originals(tmp_path_factory):
    folder = tmp_path_factory.mktemp("originals")
    for seed in range(12):
        Image.fromarray(photo(seed)).save(folder / f"{seed}.png")
    return folder


@pytest.fixture(scope="session")
def index(originals, tmp_path_factory):
    folder = tmp_path_factory.mktemp("index")
    assert main(["index", str(originals), "--index", str(folder)]) == 0
    return folder
