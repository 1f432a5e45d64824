"""The process's devices, and its settings for speed."""

import ctypes
import functools
import os
import platform
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np
import platformdirs
from jax.sharding import Mesh, NamedSharding, PartitionSpec

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8
# XLA's older CPU code generator needs a third of the memory, and its code is as fast.
_LEAN_COMPILER = "--xla_backend_extra_options=xla_cpu_disable_new_fusion_emitters"


def shardings(devices: Sequence[Any]) -> tuple[NamedSharding, NamedSharding]:
    """Over a one-axis mesh: arrays split by their first axis, and arrays kept whole."""
    mesh = Mesh(np.array(devices), "batch")
    return NamedSharding(mesh, PartitionSpec("batch")), NamedSharding(mesh, PartitionSpec())


def compiler_options() -> dict[str, str]:
    """For a training step. On a CPU, XLA by default orders operations for concurrency, and drops
    the barriers that keep recomputation late. Either makes it hold far more at once."""
    if jax.default_backend() != "cpu":
        return {}
    return {
        "xla_cpu_scheduler_type": "CPU_SCHEDULER_TYPE_MEMORY_OPTIMIZED",
        "xla_disable_hlo_passes": "cse_barrier_expander",
    }


@functools.cache
def tune_process() -> None:
    """Settings that affect the whole process. Commands apply them; the library never does.

    Call it before JAX first computes, which is when XLA reads its flags.
    """
    if _LEAN_COMPILER not in (flags := os.environ.get("XLA_FLAGS", "")):
        os.environ["XLA_FLAGS"] = f"{_LEAN_COMPILER} {flags}"
    if not jax.config.values["jax_compilation_cache_dir"]:
        cache = platformdirs.user_cache_path("urn-jax") / "compiled"
        jax.config.update("jax_compilation_cache_dir", str(cache))
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.2)
    if platform.libc_ver()[0] == "glibc":
        # XLA allocates its scratch memory anew for each call on a CPU. By default glibc hands
        # large blocks back to the kernel, and every step pays to fault them in again. Only
        # the very largest still go back, since a heap would come to hold two of them.
        libc = ctypes.CDLL(None)
        for option, value in {
            _M_MMAP_THRESHOLD: 1 << 29,
            _M_TRIM_THRESHOLD: -1,
            _M_ARENA_MAX: 1,
        }.items():
            libc.mallopt(option, value)

        # What the compiler has freed is too scattered for a step to reuse, so that does go back.
        def trim(event: str, duration_secs: float, **details: Any) -> None:
            if event.endswith("backend_compile_duration"):
                libc.malloc_trim(0)

        jax.monitoring.register_event_duration_secs_listener(trim)
