"""Any supported file as a stream of figures, one page in memory at a time."""

import hashlib
import os
from collections.abc import Iterator
from pathlib import Path

from urn_jax.core import images
from urn_jax.core.errors import InputError
from urn_jax.documents import limits, overlays
from urn_jax.documents.pages import Figure, Page

DOCUMENT_SUFFIXES = (".pdf", ".docx", ".docm", ".pptx", ".pptm", ".ppsx")
SUFFIXES = (*DOCUMENT_SUFFIXES, *images.SUFFIXES)


def is_document(path: str | os.PathLike[str]) -> bool:
    return Path(path).suffix.lower() in DOCUMENT_SUFFIXES


def file_digest(path: str) -> str:
    """The SHA-256 of a file that is within the limit."""
    try:
        if os.path.isdir(path):
            os.listdir(path)  # Raises if that is the cause.
            raise ValueError("the folder has no file that can be read: no PDF, DOCX, PPTX or image")
        limits.check(os.path.getsize(path), limits.MAX_FILE_BYTES, "bytes")
        if not os.path.getsize(path):
            raise ValueError("the file is empty")
        with open(path, "rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', None) or error}") from error


def page_picture(
    path: str, page: int | None, side: int = 1400
) -> tuple[images.Pixels, float] | None:
    """A PDF's page as a viewer shows it, `side` pixels long, and its pixels to a point.

    None for other formats, whose pages only their own programs can lay out.
    """
    if page is None or not path.lower().endswith(".pdf"):
        return None
    from urn_jax.documents.pdf import reader

    return reader.page_picture(Path(path), page, side)


def read_pages(path: str) -> Iterator[Page]:
    """Each page, slide or frame of a file.

    Raises an `InputError` that names the file and the cause, perhaps after some pages.
    """
    if not is_document(path):
        for frame, pixels in enumerate(images.read_frames(path, limit=limits.MAX_PAGES), 1):
            yield Page(frame, [Figure(pixels, label=Path(path).name)], [])
        return
    if path.lower().endswith(".pdf"):
        from urn_jax.documents.pdf.reader import pages
    else:
        from urn_jax.documents.office.reader import pages
    try:
        yield from map(overlays.without_buried, pages(Path(path)))
    except (ValueError, OSError) as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', None) or error}") from error
    except Exception as error:  # Parsers raise almost anything on a damaged file.
        raise InputError(f"{path}: the file is damaged ({error!r})") from error
