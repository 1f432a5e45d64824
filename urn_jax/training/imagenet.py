"""ImageNet weights for the encoder, from a safetensors file with torchvision's names."""

import re
from pathlib import Path

import numpy as np
import safetensors.numpy
from flax import traverse_util

from urn_jax.core.errors import InputError
from urn_jax.model import Variables

_RENAMES = (
    (r"^conv1\.", "encoder0.stem."),
    (r"^bn1\.", "encoder0.stem_bn."),
    (r"^layer(\d)\.(\d+)\.", r"encoder\1.block\2."),
    (r"downsample\.0", "shortcut"),
    (r"downsample\.1", "shortcut_bn"),
)
_LEAVES = {
    "weight": ("params", "scale"),
    "bias": ("params", "bias"),
    "running_mean": ("batch_stats", "mean"),
    "running_var": ("batch_stats", "var"),
}


def from_torchvision(arrays: dict[str, np.ndarray]) -> Variables:
    """Converts a ResNet's state dict to stage 1's names and layouts."""
    flat = {}
    for name, array in arrays.items():
        for pattern, replacement in _RENAMES:
            name = re.sub(pattern, replacement, name)
        *path, leaf = name.split(".")
        if array.ndim == 4:
            flat["params", *path, "kernel"] = array.transpose(2, 3, 1, 0).astype(np.float32)
        elif leaf in _LEAVES:
            collection, leaf = _LEAVES[leaf]
            flat[collection, *path, leaf] = array.astype(np.float32)
    return traverse_util.unflatten_dict(flat)


def load(source: str) -> Variables:
    """Reads them from a local file or the Hugging Face Hub, whose client caches the download."""
    try:
        if not source.endswith(".safetensors") and not Path(source).is_file():
            from huggingface_hub import hf_hub_download

            source = hf_hub_download(source, "model.safetensors")
        variables = from_torchvision(safetensors.numpy.load_file(source))
        if "encoder0" not in variables.get("params", {}):
            raise ValueError("its arrays do not have torchvision's ResNet names")
    except Exception as error:  # The hub's client raises its HTTP library's errors too.
        raise InputError(
            f"imagenet_weights={source!r}: {error}\nOn an offline machine, give the path of a "
            "model.safetensors file, or '' to start from random weights"
        ) from error
    return variables
