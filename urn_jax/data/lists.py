"""List files: one `image mask|None 0|1` on each line, with paths relative to the root."""

import csv
import re
from pathlib import Path

from urn_jax.core.errors import InputError
from urn_jax.core.images import SUFFIXES
from urn_jax.data.samples import FileSample

# Paths may hold spaces, so the image's path ends at its suffix.
_LINE = re.compile(
    rf"""(?P<image>.+?(?:{"|".join(map(re.escape, SUFFIXES))})"?)
         \s+(?P<mask>\S.*?)
         \s+(?P<label>[01])""",
    re.IGNORECASE | re.VERBOSE,
)


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except (OSError, UnicodeDecodeError) as error:
        raise InputError(f"{path}: cannot be read as UTF-8 text: {error}") from error


def _resolve(root: Path, text: str) -> Path:
    return root / text.strip().strip('"').replace("\\", "/")


def _origins(root: Path) -> dict[Path, tuple[str, str]]:
    """Each image's paper and source panel, from the optional `origins.csv`."""
    path = root / "origins.csv"
    if not path.exists():
        return {}
    rows = csv.DictReader(read_text(path).splitlines(), restval="")
    rows.fieldnames = [name.strip().lower() for name in rows.fieldnames or ()]
    if not {"image", "paper"} <= set(rows.fieldnames):
        raise InputError(f"{path}: the first line must name the columns image,paper")
    return {
        _resolve(root, row["image"]): (row["paper"].strip(), row.get("panel", "").strip())
        for row in rows
    }


def read_list(path: Path) -> list[FileSample]:
    root, samples = path.parent, []
    origins = _origins(root)
    for number, line in enumerate(map(str.strip, read_text(path).splitlines()), 1):
        if not line or line.startswith("#"):
            continue
        fields = _LINE.fullmatch(line)
        if not fields:
            raise InputError(f"{path}, line {number}: expected 'image mask|None 0|1', not {line!r}")
        image, spliced = _resolve(root, fields["image"]), fields["label"] == "1"
        mask = () if fields["mask"].lower() == "none" else _resolve(root, fields["mask"])
        if spliced and not mask:
            raise InputError(f"{path}, line {number}: {image.name} is spliced but has no mask")
        samples.append(FileSample(image, spliced, mask, *origins.get(image, ())))
    return samples
