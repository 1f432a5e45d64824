"""Keeps an index in step with the files that it was made from."""

import os
from collections.abc import Iterator

from urn_jax.core.errors import InputError
from urn_jax.documents.figures import file_digest, is_document
from urn_jax.retrieval.index.writer import Writer
from urn_jax.retrieval.pictures import Picture, objection, pictures_in


def _usable(path: str) -> Iterator[Picture]:
    reasons = []
    for picture in pictures_in(path):
        reasons.append(objection(picture.pixels))
        if not reasons[-1]:
            yield picture._replace(origin=picture.origin._replace(path=os.path.realpath(path)))
    if all(reasons) and not is_document(path):
        raise InputError(f"{path}: {reasons[0]}")


def refresh(writer: Writer, path: str) -> bool:
    """Indexes a file unless it is unchanged, and says whether it did."""
    key = os.path.realpath(path)
    known, stamp = writer.files.get(key, {}), None
    if os.path.isfile(path):
        status = os.stat(path)
        stamp = [status.st_size, status.st_mtime_ns, status.st_ctime_ns]
        if known.get("stamp") == stamp:
            return False
    digest = file_digest(path)
    if changed := known.get("sha256") != digest:
        writer.remove(key)
        writer.add(_usable(path))
    writer.files[key] = {"stamp": stamp, "sha256": digest}
    return changed


def forget_deleted(writer: Writer, roots: list[str]) -> int:
    """Removes files that are gone from under `roots`. A missing root may just be unplugged."""
    folders = tuple(
        os.path.join(os.path.realpath(root), "") for root in roots if os.path.isdir(root)
    )
    gone = [path for path in writer.files if path.startswith(folders) and not os.path.exists(path)]
    for path in gone:
        writer.remove(path)
    return len(gone)
