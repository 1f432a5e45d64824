"""The finder's variables in a safetensors file."""

from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from flax import traverse_util

from urn_jax.core import files


def save_variables(variables: Any, path: Path) -> None:
    """Kernels, which are nearly all of the file, are stored in 16 bits."""
    arrays = {
        name: np.asarray(array, np.float16 if array.ndim > 1 else np.float32)
        for name, array in traverse_util.flatten_dict(variables, sep="/").items()
    }
    files.write_bytes(path, safetensors.numpy.save(arrays))


def load_variables(path: Path) -> Any:
    arrays = {name: x.astype(np.float32) for name, x in safetensors.numpy.load_file(path).items()}
    return traverse_util.unflatten_dict(arrays, sep="/")
