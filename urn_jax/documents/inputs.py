"""From the paths that a user gives to the files to read, with an account of all the others."""

import os
from collections.abc import Hashable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from urn_jax.core import images
from urn_jax.documents.figures import is_document

_HIDDEN = (".", "~$")  # Office names its lock files with the second.
_EXPORTABLE = (
    *(".doc", ".ppt", ".odt", ".odp", ".rtf", ".key", ".pages", ".xls", ".xlsx"),
    *(".eps", ".ps", ".ai", ".svg", ".emf", ".wmf"),
)
_ARCHIVES = (".zip", ".tar", ".gz", ".tgz", ".7z", ".rar")


class Inputs(NamedTuple):
    """`passed_over` gives the reason for each file in a folder that is not among `files`."""

    files: list[str]
    passed_over: dict[str, str]


def find_inputs(paths: Iterable[str]) -> Inputs:
    """Each path as given, or the files below it, through links too. No file comes twice.

    A path that is missing, or a folder with nothing to read, is among `files`: reading it raises
    the error that names it.
    """
    inputs = Inputs([], {})
    first_names: dict[Hashable, str] = {}
    seen = set()
    for root in paths:
        inside = list(_below(root, {})) if os.path.isdir(root) else []
        if all(reason for _, reason in inside):
            inside.insert(0, (root, None))
        # A file keeps its own name, rather than that of a link to it.
        for path, reason in sorted(inside, key=lambda entry: os.path.islink(entry[0])):
            if not reason:
                first_names.setdefault(_identity(path), path)
        for path, reason in inside:
            if (entry := (_entry(path), reason)) in seen:
                continue
            seen.add(entry)
            if reason:
                inputs.passed_over[path] = reason
            elif (first := first_names[_identity(path)]) == path:
                inputs.files.append(path)
            elif path != root:
                inputs.passed_over[path] = f"the same file as {first}"
    for path in inputs.files:
        inputs.passed_over.pop(path, None)
    return inputs


def _identity(path: str) -> Hashable:
    """Equal for all names of one file. Some network file systems number no inodes."""
    try:
        status = os.stat(path)
    except OSError:
        return os.path.abspath(path)
    return (status.st_dev, status.st_ino) if status.st_ino else os.path.realpath(path)


def _entry(path: str) -> Path:
    """Equal for all spellings of one entry in a folder."""
    return Path(path).parent.resolve() / Path(path).name


def _below(folder: str, visited: dict[Hashable, str]) -> Iterator[tuple[str, str | None]]:
    """Each file, in the order of their names, with the reason why it is not read, if it is not."""
    if (first := visited.setdefault(_identity(folder), folder)) != folder:
        yield folder, f"the same folder as {first}"
        return
    try:
        names = sorted(os.listdir(folder))
    except OSError:
        yield folder, None
        return
    for name in names:
        path = os.path.join(folder, name)
        if name.startswith(_HIDDEN):
            yield path, "hidden files and folders are not read; give its path to screen it"
        elif os.path.isdir(path):
            yield from _below(path, visited)
        else:
            yield path, _objection(path)


def _objection(path: str) -> str | None:
    if os.path.exists(path) and not os.path.isfile(path):
        return "not an ordinary file"
    if is_document(path) or images.is_image(path):
        return None
    suffix = Path(path).suffix.lower()
    kind = f"{suffix[1:].upper()} files are not read"
    if suffix in _EXPORTABLE:
        return f"{kind}; export a PDF and screen that"
    if suffix in _ARCHIVES:
        return f"{kind}; unpack it and screen the folder"
    return "neither a PDF, DOCX or PPTX file nor an image that can be read"
