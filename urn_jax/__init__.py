"""Exposes spliced images in scientific papers.

The names below are imported on first use, so that the command line starts without JAX.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from urn_jax.core.images import read_image
    from urn_jax.detector.detector import Detector, Prediction

__version__ = "0.3.0"
__all__ = ["Detector", "Prediction", "read_image"]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = "core.images" if name == "read_image" else "detector.detector"
    return getattr(importlib.import_module(f"urn_jax.{module}"), name)
