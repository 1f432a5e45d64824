"""A forged set on disk, in the list-file layout."""

import csv
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from urn_jax.core.errors import InputError
from urn_jax.core.files import spreadsheet_safe
from urn_jax.core.images import encode_png
from urn_jax.data.forge.forge import Forge
from urn_jax.data.forge.library import Library, read_source
from urn_jax.data.forge.sources import DRAWN


def _split(library: Library, share: float, seed: int) -> tuple[Library, Library]:
    """Training and test sources, from different papers."""
    papers = np.random.default_rng(seed).permutation(sorted(library.papers)).tolist()
    if len(papers) == 1:
        raise InputError(f"{papers[0]}: one paper cannot fill both splits. Give two or more")
    cut = min(max(round(share * len(papers)), 1), len(papers) - 1)
    return library.only(papers[cut:]), library.only(papers[:cut])


def write_set(
    out: Path, library: Library, count: int, test_share: float, seed: int, regions: bool
) -> Iterator[Path]:
    """Yields each image as it is written. `origins.csv` says how each was made."""
    if out.exists() and any(out.iterdir()):
        raise InputError(f"{out}: not empty")
    for path in library.files:
        read_source(path, path in library.microscopy)
    tested = min(max(round(test_share * count), 2), count - 2)
    indices = {"train": range(count - tested), "test": range(count - tested, count)}
    origins = [("image", "paper", "panel", "way", "finish", "declared", "jpeg_quality")]
    for split, sources in zip(indices, _split(library, test_share, seed), strict=True):
        forge, lines = Forge(sources, drawn=0, regions=regions), []
        for folder in ("images", "masks"):
            (out / split / folder).mkdir(parents=True)
        for index in indices[split]:
            made = forge(seed, index)
            name, spliced = f"{index:05d}_{made.way}.png", made.way != "pristine"
            image, mask = f"{split}/images/{name}", f"{split}/masks/{name}"
            (out / image).write_bytes(encode_png(made.example.image))
            if spliced:
                (out / mask).write_bytes(encode_png(made.example.mask))
            lines.append(f"{image} {mask if spliced else None} {spliced:d}\n")
            source = ("", "") if made.paper == DRAWN else (made.paper, made.panel)
            facts = (made.way, made.finish, f"{made.declared:d}", str(made.quality or ""))
            origins.append(
                (image, spreadsheet_safe(source[0]), spreadsheet_safe(source[1]), *facts)
            )
            yield out / image
        (out / f"{split}.txt").write_text("".join(lines), encoding="utf-8")
    with open(out / "origins.csv", "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(origins)
