from pathlib import Path

import jax
import numpy as np
import pytest
import safetensors.numpy
from huggingface_hub import hf_hub_download

from tests.helpers import assert_trees_close
from urn_jax.core.errors import InputError
from urn_jax.model import Architecture
from urn_jax.model.encoder import EncoderUnit
from urn_jax.model.features import rgb
from urn_jax.model.padding import Extent
from urn_jax.training import imagenet

MODEL = "timm/resnet50.tv_in1k"


def test_resnet_50_matches_pytorch():
    """The reference is every eighth channel of each unit's output in PyTorch 2.13, in float32."""
    try:
        path = hf_hub_download(MODEL, "model.safetensors", local_files_only=True)
    except FileNotFoundError:
        pytest.skip(f"needs the weights in the cache: hf download {MODEL} model.safetensors")
    variables = imagenet.load(path)
    y, x, c = np.indices((32, 48, 3))
    features = rgb(((3 * y * y + 17 * x + c * x * y) % 256).astype(np.uint8)[None], None)
    with np.load(Path(__file__).with_name("resnet50_activations.npz")) as reference:
        for k in range(4):
            own = {collection: units[f"encoder{k}"] for collection, units in variables.items()}
            features = jax.jit(EncoderUnit(Architecture(), k, False).apply)(
                own, features, Extent(None)
            )
            assert_trees_close(features[0, ..., ::8], reference[f"encoder{k}"])


def test_other_files_are_refused(tmp_path):
    path = tmp_path / "other.safetensors"
    with pytest.raises(InputError, match=r"other\.safetensors.*\n.*offline"):
        imagenet.load(str(path))
    safetensors.numpy.save_file({"fc.weight": np.zeros(2)}, path)
    with pytest.raises(InputError, match="ResNet names"):
        imagenet.load(str(path))
