"""Keeps traced programs beside XLA's compiled ones: tracing takes longer than a prediction."""

import contextlib
import functools
import hashlib
import importlib.metadata
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax

from urn_jax.core import files


@functools.cache
def _code_digest() -> str:
    """Changes with any edit to the package, or any upgrade of what it is traced through."""
    versions = [importlib.metadata.version(name) for name in ("jax", "jaxlib", "flax", "jraph")]
    digest = hashlib.sha256(repr(versions).encode())
    for path in sorted(Path(__file__).parents[1].rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.hexdigest()


def remembered(
    function: Callable[..., Any], name: str | None, *arguments: Any
) -> Callable[..., Any]:
    """`jax.jit(function)` for arguments like these, traced once for all processes that share a
    compilation cache. `name` must say everything that the function depends on beside the package's
    code. It is None where that is more than a name can say."""
    cache = jax.config.values["jax_compilation_cache_dir"]
    if not (cache and name) or "://" in cache or jax.device_count() > 1:
        return jax.jit(function)
    shapes = jax.tree.map(lambda x: (x.shape, x.dtype.name), arguments)
    settings = jax.default_backend(), jax.config.values["jax_default_matmul_precision"]
    key = hashlib.sha256(repr((_code_digest(), name, shapes, settings)).encode()).hexdigest()
    path = Path(cache) / f"urn-traced-{key}"
    if path.exists():
        return _program(path.read_bytes())
    data = bytes(jax.export.export(jax.jit(function))(*arguments).serialize())
    with contextlib.suppress(OSError):  # As for XLA's cache, a read-only one is no error.
        path.parent.mkdir(parents=True, exist_ok=True)
        files.write_bytes(path, data)
    return _program(data)


@functools.cache
def _program(data: bytes) -> Callable[..., Any]:
    return jax.jit(jax.export.deserialize(bytearray(data)).call)
