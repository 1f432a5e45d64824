"""An output folder in which only files that an earlier report wrote are ever replaced."""

import contextlib
import hashlib
import json
import os
from collections.abc import Iterable
from pathlib import Path

from urn_jax.core import files
from urn_jax.core.errors import InputError

_LEDGER = ".urn-written"


def _digest(path: Path) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


class Folder:
    """A file is ours if the ledger has its name with the SHA-256 that it has now.

    Each is entered before it appears, so a killed run leaves nothing unaccounted for.
    """

    def __init__(self, path: Path) -> None:
        if path.exists() and not path.is_dir():
            raise InputError(f"{path}: not a folder")
        self.path, self._entries = path, set()
        if (path / _LEDGER).exists():
            for line in (path / _LEDGER).read_bytes().splitlines():
                with contextlib.suppress(ValueError):  # A kill can cut the last line short.
                    self._entries.add(tuple(json.loads(line)))

    def owns(self, path: str | os.PathLike[str]) -> bool:
        file, root = Path(os.path.abspath(path)), Path(os.path.abspath(self.path))
        if not (file.is_relative_to(root) and file.is_file()) or file.is_symlink():
            return False
        return (file.relative_to(root).as_posix(), _digest(file)) in self._entries

    def is_free(self, name: str) -> bool:
        return not os.path.lexists(self.path / name) or self.owns(self.path / name)

    def begin(self, needed: Iterable[str]) -> None:
        """Removes the previous report, if none of the `needed` names is someone else's."""
        for name in needed:
            if not self.is_free(name):
                raise InputError(
                    f"{self.path / name}: was not written by urn, or has been edited since. "
                    "Move it, or choose another --out"
                )
        self.path.mkdir(parents=True, exist_ok=True)
        for name in {name for name, _ in self._entries}:
            if self.owns(self.path / name):
                (self.path / name).unlink()
        files.write_bytes(self.path / _LEDGER, b"")
        self._entries.clear()

    def write(self, name: str, chunks: Iterable[bytes]) -> str:
        """Writes atomically, under the first free name like `name`, and returns that name."""
        while not self.is_free(name):
            stem, suffix = os.path.splitext(name)
            name = f"{stem}_{suffix}"
        (self.path / name).parent.mkdir(exist_ok=True)
        with files.replacing(self.path / name) as partial:
            with open(partial, "wb") as file:
                file.writelines(chunks)
            self._entries.add(entry := (name, _digest(Path(partial))))
            with open(self.path / _LEDGER, "a", encoding="utf-8") as ledger:
                print(json.dumps(entry), file=ledger)
        return name
