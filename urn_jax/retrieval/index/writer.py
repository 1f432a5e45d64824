"""Writes an index. New folders are written first, and one rename then puts them all in force."""

import contextlib
import dataclasses
import functools
import itertools
import json
import os
import re
import shutil
import tempfile
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
from etils import epath
from threadpoolctl import threadpool_limits

from urn_jax.core import files
from urn_jax.core.errors import InputError
from urn_jax.matching.descriptors import DESCRIPTORS, working_copy
from urn_jax.retrieval.index.postings import Encoded, Postings
from urn_jax.retrieval.index.reader import MANIFEST, Index, decoded, empty_manifest
from urn_jax.retrieval.index.vocabulary import Vocabulary
from urn_jax.retrieval.pictures import Origin, Picture, compressed

# A segment is sorted in memory, which takes about a gigabyte at this size.
SEGMENT_ENTRIES = 4096
# The vocabulary is learned again when the collection has grown by this factor.
OUTGROWN = 4

# Each segment costs a look-up, so small ones are merged once there are this many.
_MAX_SMALL_SEGMENTS = 8
# A segment is written anew when less than this share of it is alive.
_LEAST_ALIVE = 0.75
# A vocabulary is learned on so many pictures, and the square root of the collection's size more.
_LEARNED_ON = 40
# Pictures that are in memory at once while they are described.
_BATCH = 64
_OURS = re.compile(r"(segment|vocabulary)-[0-9a-f]{32}")

Progress = Callable[[Iterable[Any], int], Iterable[Any]]


class _Stored(NamedTuple):
    origin: Origin
    read: Callable[[], bytes]


def _save(folder: Path, kind: str, arrays: Mapping[str, np.ndarray]) -> str:
    name = f"{kind}-{uuid.uuid4().hex}"
    (folder / name).mkdir()
    for key, array in arrays.items():
        with open(folder / name / f"{key}.npy", "wb") as file:
            np.save(file, array)
            file.flush()
            os.fsync(file.fileno())
    return name


@contextlib.contextmanager
def writing(folder: Path) -> Iterator["Writer"]:
    """Opens or starts an index, as its only writer."""
    in_use = folder.is_file() or any(folder.glob("[!.]*"))
    if in_use and not (folder / MANIFEST).exists():
        raise InputError(f"{folder}: is neither an index nor an empty folder")
    with files.locked(epath.Path(folder)), tempfile.TemporaryFile(dir=folder) as spool:
        if not (folder / MANIFEST).exists():
            files.write_json(folder / MANIFEST, empty_manifest())
        yield Writer(Index(folder), spool)


class Writer:
    """Collects changes, of which readers see none until `commit`."""

    def __init__(self, index: Index, spool: IO[bytes]) -> None:
        self.files: dict[str, Any] = dict(index.manifest["files"])
        self._index, self._spool = index, spool
        self._alive, self._new = index.alive.copy(), list[_Stored]()

    def remove(self, path: str) -> None:
        self.files.pop(path, None)
        self._alive[self._index.entries_of(path)] = False

    def add(self, pictures: Iterable[Picture]) -> int:
        """Adds them all, or none if one fails. They wait on disk. Returns how many there were."""
        added = []
        for origin, pixels in pictures:
            offset = self._spool.seek(0, os.SEEK_END)
            size = self._spool.write(compressed(working_copy(pixels)))
            added.append(_Stored(origin, functools.partial(self._read, offset, size)))
        self._new += added
        return len(added)

    def commit(self, progress: Progress = lambda items, total: items) -> Index:
        index, total = self._index, int(self._alive.sum()) + len(self._new)
        manifest = {**index.manifest, "files": self.files}
        relearn = total > 0 and (not len(index) or total >= OUTGROWN * manifest["learned_on"])
        manifest["segments"], stale = self._kept(none=relearn)
        pending = [_Stored(index.origin(i), functools.partial(index.stored, i)) for i in stale]
        pending, vocabularies = pending + self._new, index.vocabularies
        # Each thread has a picture of its own, so the libraries' threads would only collide.
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            if relearn:
                vocabularies = _learn(pool, pending)
                arrays = {
                    f"{kind}-{part}": array
                    for kind, vocabulary in vocabularies.items()
                    for part, array in dataclasses.asdict(vocabulary).items()
                }
                manifest |= {
                    "vocabulary": _save(index.folder, "vocabulary", arrays),
                    "learned_on": total,
                }
            with threadpool_limits(1):
                encoded = iter(progress(_encoded(pool, pending, vocabularies), len(pending)))
                while batch := list(itertools.islice(encoded, SEGMENT_ENTRIES)):
                    manifest["segments"].append(_segment(index.folder, batch, vocabularies))
        files.write_bytes(index.folder / MANIFEST, json.dumps(manifest).encode())
        used = {manifest["vocabulary"], *(segment["name"] for segment in manifest["segments"])}
        for path in index.folder.iterdir():
            if _OURS.fullmatch(path.name) and path.name not in used:
                shutil.rmtree(path, ignore_errors=True)
        return Index(index.folder)

    def _read(self, offset: int, size: int) -> bytes:
        self._spool.seek(offset)
        return self._spool.read(size)

    def _kept(self, none: bool) -> tuple[list[dict[str, Any]], list[int]]:
        """The segments that stay, and the living entries of those that are to be written anew."""
        segments, kept, stale = self._index.manifest["segments"], [], []
        small = [len(segment["entries"]) < SEGMENT_ENTRIES // 8 for segment in segments]
        merging = bool(self._new) and sum(small) >= _MAX_SMALL_SEGMENTS
        for segment, first, is_small in zip(segments, self._index.firsts, small, strict=False):
            alive = self._alive[first : first + len(segment["entries"])]
            if none or alive.mean() < _LEAST_ALIVE or (merging and is_small):
                stale += (first + np.flatnonzero(alive)).tolist()
            else:
                entries = [e if a else None for e, a in zip(segment["entries"], alive, strict=True)]
                kept.append({**segment, "entries": entries})
        return kept, stale


def _learn(pool: ThreadPoolExecutor, stored: Sequence[_Stored]) -> dict[str, Vocabulary]:
    count = min(len(stored), _LEARNED_ON + round(len(stored) ** 0.5))
    chosen = np.random.default_rng(0).choice(len(stored), count, replace=False)
    pictures, learned = [decoded(stored[i].read()) for i in chosen], {}
    for kind, describe in DESCRIPTORS.items():
        sample = np.concatenate([features.vectors for features in pool.map(describe, pictures)])
        learned[kind] = Vocabulary.learn(sample, len(sample) * len(stored) // count)
    return learned


_Described = tuple[Origin, bytes, dict[str, Encoded]]


def _encoded(
    pool: ThreadPoolExecutor, stored: Sequence[_Stored], vocabularies: Mapping[str, Vocabulary]
) -> Iterator[_Described]:
    def encode(origin: Origin, data: bytes) -> _Described:
        pixels = decoded(data)
        return (
            origin,
            data,
            {k: Encoded.of(DESCRIPTORS[k](pixels), v) for k, v in vocabularies.items()},
        )

    for start in range(0, len(stored), _BATCH):
        some = stored[start : start + _BATCH]
        yield from pool.map(encode, [s.origin for s in some], [s.read() for s in some])


def _segment(
    folder: Path, batch: Sequence[_Described], vocabularies: Mapping[str, Vocabulary]
) -> dict[str, Any]:
    origins, data, encoded = zip(*batch, strict=True)
    arrays = {
        "pictures": np.frombuffer(b"".join(data), np.uint8),
        "ends": np.cumsum([0, *map(len, data)]),
    }
    for kind, vocabulary in vocabularies.items():
        postings = Postings.of([picture[kind] for picture in encoded], vocabulary.size)
        arrays |= {f"{kind}-{part}": array for part, array in postings._asdict().items()}
    return {"name": _save(folder, "segment", arrays), "entries": list(origins)}
