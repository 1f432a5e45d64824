"""The folder in which compiled programs are kept between runs. Losing it only costs time."""

import contextlib
import hashlib
import logging
import re
import uuid
import warnings
from collections.abc import Callable
from typing import Any

import jax
import platformdirs
from etils import epath
from jax.experimental.compilation_cache import compilation_cache

from urn_jax.core import files
from urn_jax.runtime import hosts

# JAX's default of a second would leave out the many small programs that start a run.
_WORTH_KEEPING_SECONDS = 0.2
_UNREADABLE = re.compile(r"Error reading persistent compilation cache entry for '([^']+)'")
# A folder may be read-only or full, or in a bucket whose client is not installed.
_UNUSABLE = (OSError, ImportError)
_DIGEST_BYTES = hashlib.sha256().digest_size

_log = logging.getLogger(__name__)


def folder() -> epath.Path | None:
    """JAX's cache folder, or None if the cache is off."""
    path = jax.config.values["jax_compilation_cache_dir"]
    return epath.Path(path) if path and jax.config.values["jax_enable_compilation_cache"] else None


def enable() -> None:
    """Uses the user's cache folder, unless JAX has been given another, and keeps it in repair."""
    if not jax.config.values["jax_compilation_cache_dir"]:
        default = platformdirs.user_cache_path("urn-jax") / "compiled"
        jax.config.update("jax_compilation_cache_dir", str(default))
        jax.config.update("jax_persistent_cache_min_compile_time_secs", _WORTH_KEEPING_SECONDS)
    warnings.showwarning = _dropping_unreadable_entries(warnings.showwarning)


def _dropping_unreadable_entries(show: Callable[..., None]) -> Callable[..., None]:
    """JAX writes an entry in place and never replaces it, so one that a kill or a full disk has
    cut short would be compiled again in every run. Its warning is the only sign, and names the
    program but not the entry. It comes before the compilation, whose result then fills the gap."""

    def drop_or_show(message: Warning | str, *details: Any, **named: Any) -> None:
        if (unreadable := _UNREADABLE.match(str(message))) and (root := folder()):
            with contextlib.suppress(*_UNUSABLE):
                for entry in root.glob(f"{unreadable[1]}-*-cache"):
                    entry.unlink(missing_ok=True)
                return
        show(message, *details, **named)

    return drop_or_show


def keep_only_if_shared() -> None:
    """Turns the cache off unless all processes of the job see one folder. All must call this.

    Only process 0 writes entries. If it alone found a program, it would skip a compilation in
    which the others wait for its share of a GPU's autotuning. Tuning apart is no way out: the
    processes could then order their collectives differently.
    """
    if jax.process_count() == 1:
        return
    root = folder()
    jax.config.update("jax_enable_compilation_cache", False)  # The check compiles programs too.
    if _all_see(root):
        jax.config.update("jax_enable_compilation_cache", True)
        compilation_cache.reset_cache()
    elif root:
        _log.info("The hosts do not share %s, so nothing compiled is kept", root)


def _all_see(root: epath.Path | None) -> bool:
    """Whether every process finds, in its `root`, a file that the leader has just made in its."""
    name = f"urn-probe-{uuid.uuid4().hex}"
    with contextlib.ExitStack() as stack:
        if root and hosts.is_leader():
            with contextlib.suppress(*_UNUSABLE):
                root.mkdir(parents=True, exist_ok=True)
                (root / name).touch()
                stack.callback((root / name).unlink)
        name, seen = hosts.gather(name)[0], False
        with contextlib.suppress(*_UNUSABLE):
            seen = root is not None and (root / name).exists()
        return all(hosts.gather(seen))


def kept(name: str, make: Callable[[], bytes]) -> bytes:
    """The bytes stored under `name`, or else those from `make`, which are then stored.

    An entry starts with the digest of the rest, so a damaged one is made again. A folder that
    cannot be read or written is no error.
    """
    if (root := folder()) is None:
        return make()
    with contextlib.suppress(*_UNUSABLE):
        entry = (root / name).read_bytes()
        if hashlib.sha256(data := entry[_DIGEST_BYTES:]).digest() == entry[:_DIGEST_BYTES]:
            return data
    data = make()
    with contextlib.suppress(*_UNUSABLE):
        root.mkdir(parents=True, exist_ok=True)
        files.write_bytes(root / name, hashlib.sha256(data).digest() + data)
    return data
