"""Keeps an index in step with the files that it was made from."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from urn_jax.core.errors import InputError
from urn_jax.documents.figures import file_digest, is_document
from urn_jax.retrieval.index.sources import Fingerprint, is_gone
from urn_jax.retrieval.index.writer import Writer
from urn_jax.retrieval.pictures import Picture, objection, pictures_in


def _usable(path: str) -> Iterator[Picture]:
    """A file's pictures that can be matched. An image file must have one."""
    reasons = []
    for picture in pictures_in(path, split_figures=True):
        reasons.append(objection(picture.pixels))
        if not reasons[-1]:
            yield picture._replace(origin=picture.origin._replace(path=os.path.realpath(path)))
    if all(reasons) and not is_document(path):
        raise InputError(f"{path}: {reasons[0]}")


def refresh(writer: Writer, path: str) -> str:
    """Brings one file up to date, and says what it was: "unchanged", "moved" or "changed"."""
    key, stamp = os.path.realpath(path), Fingerprint.stamp_of(path)
    known = writer.files.get(key)
    if known and stamp and known.stamp == stamp:
        return "unchanged"
    source, state = Fingerprint(stamp, file_digest(path)), "unchanged"
    if not known or known.sha256 != source.sha256:
        writer.remove(key)
        former = (old for old in writer.former_paths(key, source) if old in writer.files)
        if old := next(former, None):
            state = "moved"
            writer.rename(old, key)
        else:
            state = "changed"
            writer.add(_usable(path))
    writer.files[key] = source
    return state


def forget_deleted(writer: Writer, roots: Sequence[str], found: Sequence[str]) -> tuple[int, int]:
    """Removes the files that are gone from under `roots`, in which `found` are the files now.

    A file is kept if the nearest folder of it that exists holds none of those, since that is how a
    drive looks that is not mounted. Returns how many were removed, and how many so kept.
    """
    folders = tuple(os.path.join(os.path.realpath(r), "") for r in roots if os.path.isdir(r))
    files = (Path(os.path.realpath(path)) for path in found if os.path.isfile(path))
    inhabited = {folder for file in files for folder in file.parents}
    missing = [path for path in writer.files if path.startswith(folders) and is_gone(path)]
    gone = [p for p in missing if next(filter(os.path.isdir, Path(p).parents)) in inhabited]
    for path in gone:
        writer.remove(path)
    return len(gone), len(missing) - len(gone)
