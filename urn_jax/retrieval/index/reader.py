"""Reads an index: `index.json`, and the unchanging, memory-mapped folders that it names."""

import contextlib
import dataclasses
import functools
import json
import os
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple, Self

import cv2
import numpy as np

from urn_jax.core.boxes import Box
from urn_jax.core.errors import InputError
from urn_jax.core.images import Pixels
from urn_jax.matching.descriptors import DESCRIPTORS
from urn_jax.matching.templates import thumbnail
from urn_jax.retrieval.index import encoding
from urn_jax.retrieval.index.postings import Postings
from urn_jax.retrieval.index.sources import Fingerprint, has_moved
from urn_jax.retrieval.index.vocabulary import Vocabulary
from urn_jax.retrieval.pictures import Origin, decoded

FORMAT = 1
MANIFEST = "index.json"

# Decoded pictures that are kept: as many as a blot's lanes are slid along, and a few more.
_CACHED = 256
# Thumbnails that are kept, at up to 40 kB each.
_THUMBNAILS = 2048
# Descriptors that 0.1.0 and 0.2.0 did not store. Those releases ignore their files.
_ADDED_LATER = ("lanes",)


class Pairs(NamedTuple):
    """Query descriptors and indexed ones that share a word and have close signatures."""

    queries: np.ndarray
    entries: np.ndarray
    places: np.ndarray
    distances: np.ndarray


def empty_manifest() -> dict[str, Any]:
    """`files` maps a path to its size, time and digest. A segment lists its entries' origins,
    with null for one that has been removed."""
    return {"format": FORMAT, "files": {}, "vocabulary": None, "learned_on": 0, "segments": []}


def _mapped(path: Path) -> np.ndarray:
    return np.asarray(np.load(path, mmap_mode="r"))


class Index:
    """An index as it was when it was opened. Entries are numbered through all segments.

    Its files stay mapped until it is closed, and Windows cannot delete them before that.
    """

    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder)
        if not (self.folder / MANIFEST).is_file():
            raise InputError(
                f"{folder}: not an index. `urn index FOLDER --index {folder}` makes one"
            )
        with self.reading():
            self.manifest = json.loads((self.folder / MANIFEST).read_bytes())
            if self.manifest["format"] > FORMAT:
                raise InputError(f"{folder}: was written by a newer urn-jax")
            self.files = {
                path: Fingerprint(**file) for path, file in self.manifest["files"].items()
            }
            segments = self.manifest["segments"]
            self._origins = [entry for segment in segments for entry in segment["entries"]]
            self.alive = np.array([entry is not None for entry in self._origins], bool)
            self.firsts = np.cumsum([0, *(len(segment["entries"]) for segment in segments)])
            self._folders = [self.folder / Path(segment["name"]).name for segment in segments]
            self._pictures = [
                (_mapped(f / "pictures.npy"), _mapped(f / "ends.npy")) for f in self._folders
            ]
            self.postings: dict[str, list[Postings]] = {}
            self.vocabularies: dict[str, Vocabulary] = {}
            for kind in DESCRIPTORS if segments else ():
                with contextlib.suppress(*[FileNotFoundError] * (kind in _ADDED_LATER)):
                    vocabulary = Vocabulary(*map(np.load, self._vocabulary_files(kind)))
                    files = (self._posting_files(kind, folder) for folder in self._folders)
                    self.postings[kind] = [Postings(*map(_mapped, parts)) for parts in files]
                    self.vocabularies[kind] = vocabulary
        self.pixels = functools.lru_cache(_CACHED)(self._pixels)
        self.thumbnail = functools.lru_cache(_THUMBNAILS)(lambda e: thumbnail(self._pixels(e)))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Unmaps the files. Every method returns copies, so nothing else holds on to them."""
        self._pictures.clear()
        self.postings.clear()

    def __len__(self) -> int:
        return int(self.alive.sum())

    @contextlib.contextmanager
    def reading(self) -> Iterator[None]:
        """Turns what a damaged file causes into an error that says so."""
        try:
            yield
        except InputError:
            raise
        except (OSError, ValueError, LookupError, TypeError, EOFError, cv2.error) as error:
            raise InputError(
                f"{self.folder}: the index is damaged ({error}). Remove it, and index again"
            ) from error

    def origin(self, entry: int) -> Origin:
        path, page, figure, box = self._origins[entry]
        return Origin(path, page, figure, Box(*box))

    def entries_of(self, path: str) -> list[int]:
        return self._by_path.get(path, [])

    def paths_with(self, sha256: str) -> list[str]:
        """The indexed files that have these bytes."""
        return self._by_digest.get(sha256, [])

    def former_paths(self, path: str, source: Fingerprint) -> list[str]:
        """Where a file was indexed before it, or a folder above it, was moved or renamed."""
        alike = self.paths_with(source.sha256)
        return [old for old in alike if has_moved(old, self.files[old], path, source)]

    def own_entries(self, path: str, source: Fingerprint) -> list[int]:
        """The entries that were made from this very file, wherever it was then."""
        paths = os.path.realpath(path), *self.former_paths(path, source)
        return [entry for own in paths for entry in self.entries_of(own)]

    def stored(self, entry: int) -> bytes:
        """The compressed working copy of an entry."""
        segment = int(self.firsts.searchsorted(entry, "right")) - 1
        (data, ends), number = self._pictures[segment], entry - self.firsts[segment]
        return data[ends[number] : ends[number + 1]].tobytes()

    def storing(self, data: bytes) -> list[int]:
        """The entries whose compressed working copy is exactly this."""
        entries = np.flatnonzero(self.alive & (self._sizes == len(data))).tolist()
        return [entry for entry in entries if self.stored(entry) == data]

    def complete(self) -> dict[Path, np.ndarray]:
        """Works out, from the stored pictures, the descriptors that an earlier release left out.

        Returns their arrays, each under the path at which a writer is to keep it.
        """
        arrays: dict[Path, np.ndarray] = {}
        stored = [functools.partial(self.stored, entry) for entry in range(len(self.alive))]
        for kind in (kind for kind in DESCRIPTORS if stored and kind not in self.vocabularies):
            with self.reading():
                vocabulary, postings = encoding.learn(kind, stored), []
                for folder, span in zip(self._folders, pairwise(self.firsts), strict=True):
                    encoded = [
                        encoding.encode(kind, self.pixels(e), vocabulary) for e in range(*span)
                    ]
                    postings.append(Postings.of(encoded, vocabulary.size))
                    arrays |= zip(self._posting_files(kind, folder), postings[-1], strict=True)
            arrays |= zip(
                self._vocabulary_files(kind), dataclasses.astuple(vocabulary), strict=True
            )
            self.postings[kind], self.vocabularies[kind] = postings, vocabulary
        return arrays

    def near(self, kind: str, words: np.ndarray, signatures: np.ndarray, radius: int) -> Pairs:
        found = []
        with self.reading():
            for first, postings in zip(self.firsts, self.postings[kind], strict=False):
                queries, places, distances = postings.near(words, signatures, radius)
                entries = first + places["entry"]
                alive = self.alive[entries]
                found.append([part[alive] for part in (queries, entries, places, distances)])
        return Pairs(*map(np.concatenate, zip(*found, strict=True)))

    @functools.cached_property
    def _by_path(self) -> dict[str, list[int]]:
        entries: dict[str, list[int]] = {}
        for entry in np.flatnonzero(self.alive).tolist():
            entries.setdefault(self._origins[entry][0], []).append(entry)
        return entries

    @functools.cached_property
    def _sizes(self) -> np.ndarray:
        return np.concatenate([[], *(np.diff(ends) for _, ends in self._pictures)])

    @functools.cached_property
    def _by_digest(self) -> dict[str, list[str]]:
        paths: dict[str, list[str]] = {}
        for path, source in self.files.items():
            paths.setdefault(source.sha256, []).append(path)
        return paths

    def _pixels(self, entry: int) -> Pixels:
        with self.reading():
            return decoded(self.stored(entry))

    def _vocabulary_files(self, kind: str) -> list[Path]:
        folder = self.folder / Path(self.manifest["vocabulary"]).name
        return [folder / f"{kind}-{field.name}.npy" for field in dataclasses.fields(Vocabulary)]

    @staticmethod
    def _posting_files(kind: str, folder: Path) -> list[Path]:
        return [folder / f"{kind}-{part}.npy" for part in Postings._fields]
