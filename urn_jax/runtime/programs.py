"""Turns the package's functions into programs, with the compiler's options for each back end."""

import functools
import hashlib
import importlib.metadata
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax

from urn_jax.runtime import cache

_ON_GPU: dict[str, Any] = {
    # XLA's fusion of matrix products into Triton kernels aborts the whole process on some of our
    # shapes (openxla/xla#47381), and tuning those kernels takes minutes. cuBLAS does them instead.
    "xla_gpu_enable_triton_gemm": False,
    # By default each of a step's hundreds of other kernels is built and timed in several ways.
    "xla_gpu_experimental_enable_fusion_autotuner": False,
    # Level 4 also compares the results of all algorithms of NVIDIA's libraries with one another.
    "xla_gpu_autotune_level": 3,
}
if jax.__version_info__ >= (0, 11, 2):
    # cuBLAS lists its algorithms best first, and XLA would time 128 of them for each product.
    _ON_GPU["xla_gpu_blas_max_algorithms"] = 4
# On a CPU, XLA by default orders operations for concurrency, and drops the barriers that keep
# recomputation late. Either makes a program hold far more at once.
_ON_CPU = {
    "xla_cpu_scheduler_type": "CPU_SCHEDULER_TYPE_MEMORY_OPTIMIZED",
    "xla_disable_hlo_passes": "cse_barrier_expander",
}
_TRACED_THROUGH = ("jax", "jaxlib", "flax", "jraph")


def jit(function: Callable[..., Any], **options: Any) -> Any:
    """`jax.jit` for an outermost function that runs a network. JAX refuses it inside another.

    An option that `XLA_FLAGS` sets is left as it is there.
    """
    by_backend: dict[str, Any] = {"gpu": _ON_GPU, "cpu": _ON_CPU}
    ours, flags = by_backend.get(jax.default_backend(), {}), os.environ.get("XLA_FLAGS", "")
    unset = {name: value for name, value in ours.items() if f"--{name}=" not in flags}
    return jax.jit(function, compiler_options=unset or None, **options)


def remembered(
    function: Callable[..., Any], name: str | None, *arguments: Any
) -> Callable[..., Any]:
    """`jit(function)` for arguments like these, with its trace kept in the compilation cache.

    Tracing takes longer than a prediction. `name` must say everything that the function depends
    on, beside the package's code and JAX's settings. With None, no trace is kept. Nor is it for
    an accelerator, since JAX cannot store a call to cuDNN's attention.
    """
    if not (name and cache.folder()) or jax.device_count() > 1 or jax.default_backend() != "cpu":
        return jit(function)
    shapes = jax.tree.map(lambda x: (x.shape, x.dtype.name), arguments)
    settings = jax.default_backend(), sorted(jax.config.values.items())
    key = hashlib.sha256(repr((_code_digest(), name, shapes, settings)).encode()).hexdigest()

    def trace() -> bytes:
        return bytes(jax.export.export(jax.jit(function))(*arguments).serialize())

    return _program(cache.kept(f"urn-traced-{key}", trace))


@functools.cache
def _program(trace: bytes) -> Callable[..., Any]:
    return jit(jax.export.deserialize(bytearray(trace)).call)


@functools.cache
def _code_digest() -> str:
    """Changes with any edit to the package, or any upgrade of what it is traced through."""
    versions = [importlib.metadata.version(name) for name in _TRACED_THROUGH]
    digest = hashlib.sha256(repr(versions).encode())
    for path in sorted(Path(__file__).parents[1].rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.hexdigest()
