"""List files, with one `image mask|None 0|1` on each line, and the `origins.csv` beside them."""

import csv
import dataclasses
import io
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from urn_jax.core.errors import InputError
from urn_jax.core.images import SUFFIXES
from urn_jax.data.samples import FileSample

# What spreadsheets put between cells, depending on the country and the program.
_DELIMITERS = ",;\t|"
# Paths may hold spaces and commas, so the image's path ends at its suffix.
_LINE = re.compile(
    rf"""(?P<image>.+?(?:{"|".join(map(re.escape, SUFFIXES))})"?) [\s{_DELIMITERS}]+
         (?P<mask>[^\s{_DELIMITERS}].*?) [\s{_DELIMITERS}]+
         "?(?P<label>[01])"?""",
    re.IGNORECASE | re.VERBOSE,
)


class _Origin(NamedTuple):
    paper: str
    line: int


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except (OSError, UnicodeDecodeError) as error:
        raise InputError(f"{path}: cannot be read as UTF-8 text: {error}") from error


def read_list(path: Path) -> list[FileSample]:
    """The samples of a list file. Its paths are relative to its folder."""
    root, samples = path.parent, []
    for number, text in enumerate(read_text(path).splitlines(), 1):
        line = text.strip().strip(_DELIMITERS + " ")
        if not line or line.startswith("#"):
            continue
        fields = _LINE.fullmatch(line)
        if not fields:
            raise InputError(f"{path}, line {number}: expected 'image mask|None 0|1', not {line!r}")
        image, spliced = _resolve(root, fields["image"]), fields["label"] == "1"
        mask = () if fields["mask"].strip('"').lower() == "none" else _resolve(root, fields["mask"])
        if spliced and not mask:
            raise InputError(f"{path}, line {number}: {image.name} is spliced but has no mask")
        samples.append(FileSample(image, spliced, mask))
    return with_origins(samples, root)


def with_origins(samples: Sequence[FileSample], root: Path) -> list[FileSample]:
    """The samples, with the papers that `root/origins.csv` gives, if it exists.

    A row may be missing or left over. But a file that fits no image, or a row with an image's name
    under a wrong path, is refused: that image's paper would leak between the splits.
    """
    path = root / "origins.csv"
    if not path.exists():
        return list(samples)
    origins, listed = _read_origins(path), [_absolute(sample.image) for sample in samples]
    strays = [image for image in origins.keys() - set(listed) if not image.exists()]
    advice = f"Give each image's path from {root}"
    if len(strays) == len(origins):
        raise InputError(f"{path}: none of its rows matches an image. {advice}")
    without_row = {image.stem.casefold(): image for image in listed if image not in origins}
    for stray in sorted(strays):
        if meant := without_row.get(stray.stem.casefold()):
            raise InputError(
                f"{path}, line {origins[stray].line}: there is no {stray}, and {meant} has no row. "
                f"{advice}"
            )
    return [
        dataclasses.replace(sample, paper=origin.paper or sample.paper)
        if (origin := origins.get(image))
        else sample
        for sample, image in zip(samples, listed, strict=True)
    ]


def _resolve(root: Path, text: str) -> Path:
    return root / text.strip().strip('"').replace("\\", "/")


def _absolute(path: Path) -> Path:
    """One spelling for each path. Links are kept, since two images may link to one file."""
    return Path(os.path.abspath(path))


def _read_origins(path: Path) -> dict[Path, _Origin]:
    origins: dict[Path, _Origin] = {}
    for line, row in _rows(path):
        if not row.get("image"):
            continue
        origin = _Origin(row.get("paper", ""), line)
        image = _absolute(_resolve(path.parent, row["image"]))
        first = origins.setdefault(image, origin)
        if first.paper != origin.paper and image.exists():
            raise InputError(f"{path}, line {line}: line {first.line} gives {row['image']} too")
    return origins


def _rows(path: Path) -> Iterator[tuple[int, dict[str, str]]]:
    """The numbered rows below the header, which is the first line that names both columns."""
    text = read_text(path)
    try:
        for delimiter in _DELIMITERS:
            reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
            names = ([cell.strip().lower() for cell in row] for row in reader)
            if header := next((row for row in names if {"image", "paper"} <= set(row)), None):
                for row in reader:
                    yield reader.line_num, dict(zip(header, map(str.strip, row), strict=False))
                return
    except csv.Error as error:
        raise InputError(f"{path}: not a table: {error}") from error
    raise InputError(f"{path}: no line names the columns image,paper")
