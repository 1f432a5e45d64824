"""Safe writing: files that appear whole or not at all, and one writer to a folder."""

import contextlib
import errno
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from etils import epath
from filelock import FileLock, Timeout

from urn_jax.core.errors import InputError

PathLike = str | os.PathLike[str]

_NO_LOCKS = (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP)


def is_url(path: PathLike) -> bool:
    return "://" in os.fspath(path)


def absolute(path: PathLike) -> str:
    """A path that means the same from any current directory. A URL already does."""
    return os.fspath(path) if is_url(path) else str(Path(path).expanduser().resolve())


@contextlib.contextmanager
def naming(path: PathLike) -> Iterator[None]:
    """Adds `path` to an error that has none, such as that of a full disk."""
    try:
        yield
    except OSError as error:
        if error.errno and not error.filename:
            error.filename = os.fspath(path)
        raise


@contextlib.contextmanager
def replacing(path: PathLike) -> Iterator[epath.Path]:
    """Yields a path to write to, which takes the place of `path` if the block ends well."""
    target = epath.Path(path)
    partial = target.with_name(f".{target.name}.{os.getpid()}.partial")
    try:
        with naming(path):
            yield partial
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def write_bytes(path: PathLike, data: bytes) -> None:
    if is_url(path):  # A bucket shows an object only when it is whole.
        epath.Path(path).write_bytes(data)
        return
    with replacing(path) as partial:
        partial.write_bytes(data)


def json_bytes(value: Any) -> bytes:
    return json.dumps(value, indent=2, allow_nan=False).encode() + b"\n"


def write_json(path: PathLike, value: Any) -> None:
    write_bytes(path, json_bytes(value))


@contextlib.contextmanager
def locked(folder: epath.Path) -> Iterator[None]:
    """Keeps other writers out. The kernel holds the lock, so it ends with the process."""
    folder.mkdir(parents=True, exist_ok=True)
    with contextlib.ExitStack() as stack:
        if not is_url(folder):
            try:
                stack.enter_context(FileLock(folder / ".lock", timeout=0, fallback_to_soft=False))
            except Timeout as error:
                raise InputError(f"{folder}: another job is writing here") from error
            except OSError as error:
                if error.errno not in _NO_LOCKS:
                    raise
        yield


def spreadsheet_safe(text: str) -> str:
    """A CSV cell that a spreadsheet will not run as a formula."""
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
