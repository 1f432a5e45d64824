"""The protocols of `urn evaluate`. Each file here is one, under the file's name.

A protocol's file defines `run(detector, samples, options) -> Result`. It is imported only when it
is asked for, so that `urn --help` can list the names without loading JAX.
"""

import importlib
import pkgutil
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from urn_jax.evaluation.protocol import Protocol

NAMES = tuple(module.name for module in pkgutil.iter_modules(__path__))


def named(name: str) -> "Protocol":
    return importlib.import_module(f"{__name__}.{name}").run
