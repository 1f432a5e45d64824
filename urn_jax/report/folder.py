"""An output folder with one writer, in which only what an earlier report wrote is replaced."""

import contextlib
import hashlib
import json
import os
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path

from etils import epath

from urn_jax.core import files
from urn_jax.core.errors import InputError

FILES = PAGE, JSON, CSV = "report.html", "results.json", "results.csv"
_LEDGER, _LOCK, _SCRATCH = ".urn-written", ".lock", ".urn-scratch"


def _digest(path: Path) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


class Folder:
    """A file is ours if the ledger has its name with the SHA-256 that it has now.

    Each is entered before it appears, so a killed run leaves nothing unaccounted for. The
    previous report stays whole until the first file of the new one is written.

    Attributes:
        scratch: For the run's temporary files, which are as confidential as the report.
    """

    def __init__(self, path: Path) -> None:
        self.path, self.scratch = path, path / _SCRATCH
        self._entries, self._replaced = set[tuple[str, str]](), False
        if (path / _LEDGER).exists():
            for line in (path / _LEDGER).read_bytes().splitlines():
                with contextlib.suppress(ValueError):  # A kill can cut the last line short.
                    self._entries.add(tuple(json.loads(line)))

    @property
    def holds_earlier_report(self) -> bool:
        return not self._replaced and (self.path / JSON).exists()

    def owns(self, path: str | os.PathLike[str]) -> bool:
        file, root = Path(path).parent.resolve() / Path(path).name, self.path.resolve()
        if not file.is_relative_to(root) or file.is_symlink():
            return False
        name = file.relative_to(root).as_posix()
        if name in (_LEDGER, _LOCK, _SCRATCH):
            return True
        return file.is_file() and (name, _digest(file)) in self._entries

    def is_free(self, name: str) -> bool:
        return not os.path.lexists(self.path / name) or self.owns(self.path / name)

    def write(self, name: str, chunks: Iterable[bytes]) -> str:
        """Writes atomically, under the first free name like `name`, and returns that name."""
        if not self._replaced:
            self._remove_earlier_report()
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

    def _remove_earlier_report(self) -> None:
        for name in {name for name, _ in self._entries}:
            if self.owns(self.path / name):
                (self.path / name).unlink()
        files.write_bytes(self.path / _LEDGER, b"")
        self._entries.clear()
        self._replaced = True


@contextlib.contextmanager
def writing(path: Path) -> Iterator[Folder]:
    """Takes a folder for one run, unless another has it, or a report's name there is a user's."""
    if path.exists() and not path.is_dir():
        raise InputError(f"{path}: not a folder")
    with files.locked(epath.Path(path)):
        folder = Folder(path)
        for name in FILES:
            if not folder.is_free(name):
                raise InputError(
                    f"{path / name}: was not written by urn, or has been edited since. "
                    "Move it, or choose another --out"
                )
        shutil.rmtree(folder.scratch, ignore_errors=True)  # A killed run leaves its own.
        folder.scratch.mkdir(mode=0o700)
        try:
            yield folder
        finally:
            shutil.rmtree(folder.scratch)
