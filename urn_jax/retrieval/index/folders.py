"""The unchanging folders of an index: its vocabularies, and segments of its entries."""

import dataclasses
import os
import re
import uuid
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from urn_jax.core.files import PathLike
from urn_jax.retrieval.index.postings import Encoded, Postings
from urn_jax.retrieval.index.vocabulary import Vocabulary
from urn_jax.retrieval.pictures import Origin

NAME = re.compile(r"(segment|vocabulary)-[0-9a-f]{32}")


class Entry(NamedTuple):
    """A picture as an index keeps it: compressed, and with its descriptors of each kind."""

    origin: Origin
    data: bytes
    encoded: Mapping[str, Encoded]


def save_array(path: PathLike, array: np.ndarray) -> None:
    """It is on the disk when this returns."""
    with open(path, "wb") as file:
        np.save(file, array)
        file.flush()
        os.fsync(file.fileno())


def _save(index: Path, role: str, arrays: Mapping[str, np.ndarray]) -> str:
    name = f"{role}-{uuid.uuid4().hex}"
    (index / name).mkdir()
    for key, array in arrays.items():
        save_array(index / name / f"{key}.npy", array)
    return name


def save_vocabularies(index: Path, vocabularies: Mapping[str, Vocabulary]) -> str:
    """Returns the new folder's name."""
    arrays = {
        f"{kind}-{part}": array
        for kind, vocabulary in vocabularies.items()
        for part, array in dataclasses.asdict(vocabulary).items()
    }
    return _save(index, "vocabulary", arrays)


def save_segment(
    index: Path, entries: Sequence[Entry], vocabularies: Mapping[str, Vocabulary]
) -> dict[str, Any]:
    """Returns the segment as the manifest lists it."""
    origins, data, encoded = zip(*entries, strict=True)
    arrays = {
        "pictures": np.frombuffer(b"".join(data), np.uint8),
        "ends": np.cumsum([0, *map(len, data)]),
    }
    for kind, vocabulary in vocabularies.items():
        postings = Postings.of([picture[kind] for picture in encoded], vocabulary.size)
        arrays |= {f"{kind}-{part}": array for part, array in postings._asdict().items()}
    return {"name": _save(index, "segment", arrays), "entries": list(origins)}
