"""Reads an index: `index.json`, and the unchanging, memory-mapped folders that it names."""

import contextlib
import dataclasses
import functools
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from urn_jax.core.boxes import Box
from urn_jax.core.errors import InputError
from urn_jax.core.images import Pixels
from urn_jax.matching.descriptors import DESCRIPTORS
from urn_jax.retrieval.index.postings import Postings
from urn_jax.retrieval.index.vocabulary import Vocabulary
from urn_jax.retrieval.pictures import Origin

FORMAT = 1
MANIFEST = "index.json"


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
    """An index as it was when it was opened. Entries are numbered through all segments."""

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
            segments = self.manifest["segments"]
            self._origins = [entry for segment in segments for entry in segment["entries"]]
            self.alive = np.array([entry is not None for entry in self._origins], bool)
            self.firsts = np.cumsum([0, *(len(segment["entries"]) for segment in segments)])
            folders = [self.folder / Path(segment["name"]).name for segment in segments]
            self._pictures = [
                (_mapped(f / "pictures.npy"), _mapped(f / "ends.npy")) for f in folders
            ]
            self.postings = {
                kind: [
                    Postings(*(_mapped(f / f"{kind}-{part}.npy") for part in Postings._fields))
                    for f in folders
                ]
                for kind in DESCRIPTORS
            }
            self.vocabularies = {kind: self._vocabulary(kind) for kind in DESCRIPTORS if segments}
        self.pixels = functools.lru_cache(256)(self._pixels)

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

    def stored(self, entry: int) -> bytes:
        """The compressed working copy of an entry."""
        segment = int(self.firsts.searchsorted(entry, "right")) - 1
        (data, ends), number = self._pictures[segment], entry - self.firsts[segment]
        return data[ends[number] : ends[number + 1]].tobytes()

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

    def _pixels(self, entry: int) -> Pixels:
        with self.reading():
            return decoded(self.stored(entry))

    def _vocabulary(self, kind: str) -> Vocabulary:
        folder = self.folder / Path(self.manifest["vocabulary"]).name
        parts = (field.name for field in dataclasses.fields(Vocabulary))
        return Vocabulary(*(np.load(folder / f"{kind}-{part}.npy") for part in parts))


def decoded(data: bytes) -> Pixels:
    pixels = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR_RGB)
    if pixels is None:
        raise ValueError("a stored picture cannot be decoded")
    return pixels
