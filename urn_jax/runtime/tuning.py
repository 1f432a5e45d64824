"""Settings for speed that affect the whole process. Commands apply them; the library never does."""

import ctypes
import functools
import importlib.util
import os
import platform
from typing import Any

import jax

from urn_jax.runtime import cache

# XLA's older CPU code generator needs a third of the memory, and its code is as fast.
_LEAN_COMPILER = "--xla_backend_extra_options=xla_cpu_disable_new_fusion_emitters"
# The numbers of `mallopt`'s parameters, from glibc's malloc.h.
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8
# Larger blocks go back to the kernel when freed, since a heap would come to hold two of them.
_LARGEST_KEPT_BYTES = 1 << 29


@functools.cache
def tune_process() -> None:
    """Turns on the compilation cache. With no accelerator, it tunes XLA and the allocator too.

    Call it before JAX first computes, which is when XLA reads its flags.
    """
    cache.enable()
    if _expects_accelerator():
        return
    if _LEAN_COMPILER not in (flags := os.environ.get("XLA_FLAGS", "")):
        os.environ["XLA_FLAGS"] = f"{_LEAN_COMPILER} {flags}"
    if platform.libc_ver()[0] == "glibc":
        _keep_freed_memory()


def _expects_accelerator() -> bool:
    """Whether JAX has a plug-in for one, and may use it. Asking for devices would start them."""
    installed = any(map(importlib.util.find_spec, ("jax_plugins", "libtpu")))
    return installed and jax.config.values["jax_platforms"] != "cpu"


def _keep_freed_memory() -> None:
    """XLA allocates its scratch memory anew for each call on a CPU. By default glibc hands large
    blocks back to the kernel, and every step pays to fault them in again."""
    libc = ctypes.CDLL(None)
    libc.mallopt(_M_MMAP_THRESHOLD, _LARGEST_KEPT_BYTES)
    libc.mallopt(_M_TRIM_THRESHOLD, -1)
    libc.mallopt(_M_ARENA_MAX, 1)

    # What the compiler has freed is too scattered for a step to reuse, so that does go back.
    def trim(event: str, duration_secs: float, **details: Any) -> None:
        if event.endswith("backend_compile_duration"):
            libc.malloc_trim(0)

    jax.monitoring.register_event_duration_secs_listener(trim)
