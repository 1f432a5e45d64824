"""Makes a large index in minutes, from a few thousand real panels.

Describing a picture is what takes the time. So each panel is described a few times: as it is, and
mirrored, turned, stretched and toned. Every further entry joins the left part of one of those to
the right part of another, and takes its descriptors from them. No two entries are one picture,
and the index has a real one's size, but each part recurs in it. It serves `urn detect` only, since
the descriptors that only `urn trace` reads are left out.
"""

import functools
import itertools
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from tools.planting import toned
from urn_jax.core import files
from urn_jax.core.boxes import Box
from urn_jax.core.images import Pixels
from urn_jax.data.forge.tools import Rng, between, log_uniform, pick
from urn_jax.matching.descriptors import BLOCK, DESCRIPTORS, working_copy
from urn_jax.retrieval.index import encoding, folders
from urn_jax.retrieval.index.postings import Encoded, points_of
from urn_jax.retrieval.index.reader import MANIFEST, empty_manifest
from urn_jax.retrieval.index.vocabulary import Vocabulary
from urn_jax.retrieval.index.writer import SEGMENT_ENTRIES
from urn_jax.retrieval.pictures import Origin, compressed, decoded

_SEARCHED = ("sift", "lanes")
# One entry in so many is described.
_ENTRIES_TO_A_DESCRIPTION = 20
# A part is joined to one of so many that are next to it in height.
_NEIGHBOURS = 40


class _Described(NamedTuple):
    pixels: Pixels
    encoded: Mapping[str, Encoded]


def _altered(rng: Rng, pixels: Pixels) -> Pixels:
    pixels = pixels[:: pick(rng, (1, -1)), ::-1]
    height, width = (max(round(n * log_uniform(rng, 0.7, 1.4)), BLOCK) for n in pixels.shape[:2])
    return working_copy(
        toned(rng, cv2.resize(pixels, (width, height), None, 0, 0, cv2.INTER_CUBIC))
    )


def _within(encoded: Encoded, box: Box) -> Encoded:
    x, y = points_of(encoded.places).T[:2]
    kept = (box.x0 <= x) & (x < box.x1) & (y < box.y1)
    return Encoded(*(part[kept] for part in encoded))


def _joined(rng: Rng, left: _Described, right: _Described) -> _Described:
    """Both parts stay where they were, so their descriptors keep their places."""
    height, width = np.minimum(left.pixels.shape, right.pixels.shape)[:2]
    cut = between(rng, 0.25 * width, 0.75 * width)
    boxes = Box(0, 0, cut, height), Box(cut, 0, right.pixels.shape[1], height)
    encoded = {}
    for kind in left.encoded:
        parts = map(_within, (left.encoded[kind], right.encoded[kind]), boxes)
        encoded[kind] = Encoded(*map(np.concatenate, zip(*parts, strict=True)))
    return _Described(np.hstack([boxes[0].of(left.pixels), boxes[1].of(right.pixels)]), encoded)


def _entries(
    panels: Sequence[Pixels], vocabularies: Mapping[str, Vocabulary], count: int
) -> Iterator[_Described]:
    rng, described = np.random.default_rng(0), []
    altered = (_altered(rng, pick(rng, panels)) for _ in itertools.count())
    distinct = max(count // _ENTRIES_TO_A_DESCRIPTION, len(panels))
    for pixels in itertools.islice(itertools.chain(panels, altered), distinct):
        encoded = {kind: encoding.encode(kind, pixels, vocabularies[kind]) for kind in _SEARCHED}
        described.append(_Described(pixels, encoded))
        yield described[-1]
    described.sort(key=lambda each: len(each.pixels))
    while True:
        first = int(rng.integers(len(described)))
        near = described[max(first - _NEIGHBOURS, 0) : first + _NEIGHBOURS]
        yield _joined(rng, described[first], pick(rng, near))


def build(folder: Path, panels: Sequence[Pixels], count: int) -> None:
    """An index of `count` entries, of which the first are the panels themselves."""
    stored = [compressed(working_copy(pixels)) for pixels in panels]
    reads = [functools.partial(bytes, data) for data in stored]
    reads = list(itertools.islice(itertools.cycle(reads), count))
    vocabularies = {
        k: encoding.learn(k, reads[: count if k in _SEARCHED else 1]) for k in DESCRIPTORS
    }
    folder.mkdir(parents=True)
    name = folders.save_vocabularies(folder, vocabularies)
    manifest = empty_manifest() | {"vocabulary": name, "learned_on": count}
    made = itertools.islice(_entries(list(map(decoded, stored)), vocabularies, count), count)
    entries = (
        folders.Entry(
            Origin(f"/archive/{number}.png", None, 1, Box.around(pixels)),
            compressed(pixels),
            dict.fromkeys(DESCRIPTORS, _within(encoded["sift"], Box(0, 0, 0, 0))) | {**encoded},
        )
        for number, (pixels, encoded) in enumerate(made)
    )
    while batch := list(itertools.islice(entries, SEGMENT_ENTRIES)):
        manifest["segments"].append(folders.save_segment(folder, batch, vocabularies))
    files.write_json(folder / MANIFEST, manifest)
