"""Writes an index. New folders are written first, and one rename then puts them all in force."""

import contextlib
import functools
import itertools
import json
import os
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from etils import epath
from threadpoolctl import threadpool_limits

from urn_jax.core import files
from urn_jax.core.errors import InputError
from urn_jax.core.progress import Progress
from urn_jax.core.spool import Spool
from urn_jax.matching.descriptors import DESCRIPTORS, working_copy
from urn_jax.retrieval.index import encoding, folders
from urn_jax.retrieval.index.reader import MANIFEST, Index, empty_manifest
from urn_jax.retrieval.index.vocabulary import Vocabulary
from urn_jax.retrieval.pictures import Origin, Picture, compressed, decoded

# A segment is sorted in memory, which takes about a gigabyte at this size.
SEGMENT_ENTRIES = 4096
# The vocabulary is learned again when the collection has grown by this factor.
OUTGROWN = 4

# Each segment costs a look-up, so small ones are merged once there are this many.
_MAX_SMALL_SEGMENTS = 8
# A segment is written anew when less than this share of it is alive.
_LEAST_ALIVE = 0.75
# Pictures that are in memory at once while they are described.
_BATCH = 64


class _Stored(NamedTuple):
    origin: Origin
    read: Callable[[], bytes]


@contextlib.contextmanager
def writing(folder: Path) -> Iterator["Writer"]:
    """Opens or starts an index, as its only writer."""
    in_use = folder.is_file() or any(folder.glob("[!.]*"))
    if in_use and not (folder / MANIFEST).exists():
        raise InputError(f"{folder}: is neither an index nor an empty folder")
    with files.locked(epath.Path(folder)), tempfile.TemporaryFile(dir=folder) as spool:
        if not (folder / MANIFEST).exists():
            files.write_json(folder / MANIFEST, empty_manifest())
        with Index(folder) as index:
            yield Writer(index, Spool(spool))


class Writer:
    """Collects changes, of which readers see none until `commit`."""

    def __init__(self, index: Index, spool: Spool) -> None:
        self.files, self.former_paths = dict(index.files), index.former_paths
        self._index, self._spool = index, spool
        self._alive, self._new = index.alive.copy(), list[_Stored]()
        self._renamed: dict[int, str] = {}

    def remove(self, path: str) -> None:
        self.files.pop(path, None)
        self._alive[self._index.entries_of(path)] = False

    def rename(self, old: str, new: str) -> None:
        self.files[new] = self.files.pop(old)
        self._renamed |= dict.fromkeys(self._index.entries_of(old), new)

    def add(self, pictures: Iterable[Picture]) -> None:
        """Adds them all, or none if one fails. They wait on disk."""
        self._new += [
            _Stored(origin, self._spool.put(compressed(working_copy(pixels))))
            for origin, pixels in pictures
        ]

    def commit(self, progress: Progress = lambda items, total: items) -> int:
        """Puts the changes in force, and returns the number of pictures. It ends the writing."""
        index, total = self._index, int(self._alive.sum()) + len(self._new)
        manifest = {**index.manifest, "files": {p: s._asdict() for p, s in self.files.items()}}
        relearn = total > 0 and (not len(index) or total >= OUTGROWN * manifest["learned_on"])
        for path, array in ({} if relearn else index.complete()).items():
            with files.replacing(path) as partial:
                folders.save_array(partial, array)
        manifest["segments"], stale = self._kept(none=relearn)
        pending = [_Stored(self._origin(i), functools.partial(index.stored, i)) for i in stale]
        pending, vocabularies = pending + self._new, index.vocabularies
        # Each thread has a picture of its own, so the libraries' threads would only collide.
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            if relearn:
                reads = [each.read for each in pending]
                vocabularies = {kind: encoding.learn(kind, reads, pool.map) for kind in DESCRIPTORS}
                name = folders.save_vocabularies(index.folder, vocabularies)
                manifest |= {"vocabulary": name, "learned_on": total}
            with threadpool_limits(1):
                encoded = iter(progress(_encoded(pool, pending, vocabularies), len(pending)))
                while batch := list(itertools.islice(encoded, SEGMENT_ENTRIES)):
                    segment = folders.save_segment(index.folder, batch, vocabularies)
                    manifest["segments"].append(segment)
        files.write_bytes(index.folder / MANIFEST, json.dumps(manifest).encode())
        index.close()
        used = {manifest["vocabulary"], *(segment["name"] for segment in manifest["segments"])}
        for path in index.folder.iterdir():
            if folders.NAME.fullmatch(path.name) and path.name not in used:
                # What another process still reads is left for the next writer.
                shutil.rmtree(path, ignore_errors=True)
        return total

    def _origin(self, entry: int) -> Origin:
        origin = self._index.origin(entry)
        return origin._replace(path=self._renamed.get(entry, origin.path))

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
                entries = [self._origin(i) if a else None for i, a in enumerate(alive, first)]
                kept.append({**segment, "entries": entries})
        return kept, stale


def _encoded(
    pool: ThreadPoolExecutor, stored: Sequence[_Stored], vocabularies: Mapping[str, Vocabulary]
) -> Iterator[folders.Entry]:
    def encode(origin: Origin, data: bytes) -> folders.Entry:
        pixels = decoded(data)
        encoded = {k: encoding.encode(k, pixels, v) for k, v in vocabularies.items()}
        return folders.Entry(origin, data, encoded)

    for start in range(0, len(stored), _BATCH):
        some = stored[start : start + _BATCH]
        yield from pool.map(encode, [s.origin for s in some], [s.read() for s in some])
