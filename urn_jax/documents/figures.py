"""Any supported file as a stream of figures, one page in memory at a time."""

import hashlib
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from urn_jax.core import images
from urn_jax.core.errors import InputError
from urn_jax.documents import limits, office
from urn_jax.documents.assembly import Joined, join_strips
from urn_jax.documents.pieces import Piece, Unreadable

DOCUMENT_SUFFIXES = (".pdf", ".docx", ".pptx")
SUFFIXES = (*DOCUMENT_SUFFIXES, *images.SUFFIXES)


class Page(NamedTuple):
    """`number` counts pages, slides or TIFF frames from 1, and is None in a Word file."""

    number: int | None
    figures: list[Joined]
    unreadable: list[Unreadable]


def is_document(path: str | os.PathLike[str]) -> bool:
    return Path(path).suffix.lower() in DOCUMENT_SUFFIXES


def input_files(paths: Iterable[str]) -> list[str]:
    """Each path as given, or the supported files below it. A folder with none stays listed."""
    found = []
    for path in paths:
        inside = images.image_files(Path(path), SUFFIXES) if os.path.isdir(path) else []
        found += [os.path.join(path, file.relative_to(path)) for file in inside] or [path]
    return list(dict.fromkeys(found))


def file_digest(path: str) -> str:
    """The SHA-256 of a file that is within the limit."""
    try:
        if os.path.isdir(path):
            raise ValueError(f"the folder has no file ending in {', '.join(SUFFIXES)}")
        limits.check(os.path.getsize(path), limits.MAX_FILE_BYTES, "bytes")
        if not os.path.getsize(path):
            raise ValueError("the file is empty")
        with open(path, "rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', None) or error}") from error


def read_pages(path: str) -> Iterator[Page]:
    """Raises an `InputError` that names the file and the cause, perhaps after some pages."""
    if not is_document(path):
        for frame, pixels in enumerate(images.read_frames(path, limit=limits.MAX_PAGES), 1):
            yield Page(frame, [Joined(pixels, None)], [])
        return
    from urn_jax.documents import pdf

    reader = pdf if path.lower().endswith(".pdf") else office
    try:
        for number, found in reader.pages(Path(path)):
            pieces = [piece for piece in found if isinstance(piece, Piece)]
            yield Page(number, join_strips(pieces), [p for p in found if isinstance(p, Unreadable)])
    except (ValueError, OSError) as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', None) or error}") from error
    except Exception as error:  # Parsers raise almost anything on a damaged file.
        raise InputError(f"{path}: the file is damaged ({error!r})") from error
