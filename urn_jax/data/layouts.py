"""Folder trees of the public data sets, read under the paper's protocol.

The protocol takes as many pristine images as spliced ones, and splits them 7:3. It does not
depend on a run's seed, so all runs have one test set.
"""

import hashlib
import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from urn_jax.core.boxes import Box
from urn_jax.core.errors import InputError
from urn_jax.core.images import image_files
from urn_jax.core.masks import read_mask
from urn_jax.data.lists import read_text
from urn_jax.data.samples import FileSample

TrainTest = tuple[list[FileSample], list[FileSample]]

_SHARE_BIOFORS = ("biofors", "scisp_c", "scisp_h")


def _shuffled(samples: Iterable[FileSample]) -> list[FileSample]:
    """An order that depends only on file names, wherever the data set is kept."""
    return sorted(
        samples, key=lambda s: hashlib.sha256("/".join(s.image.parts[-2:]).encode()).digest()
    )


def split_7_to_3(samples: Iterable[FileSample]) -> TrainTest:
    """Splits each class."""
    shuffled, train, test = _shuffled(samples), [], []
    for spliced in (True, False):
        members = [sample for sample in shuffled if sample.spliced == spliced]
        cut = round(0.7 * len(members))
        train += members[:cut]
        test += members[cut:]
    return train, test


def paired_folders(root: Path) -> list[FileSample]:
    """`images/` with `masks/` by file stem, and `pristine/`. Sub-folders are papers."""
    masks: dict[Path, Path] = {}
    for path in image_files(root / "masks"):
        stem = path.relative_to(root / "masks").with_suffix("")
        if masks.setdefault(stem, path) != path:
            raise InputError(f"{path}: {masks[stem].name} is a mask for the same image")
    samples = []
    for folder in (root / "images", root / "pristine"):
        for image in image_files(folder):
            relative = image.relative_to(folder)
            paper = relative.parts[0] if len(relative.parts) > 1 else ""
            if folder.name == "pristine":
                samples.append(FileSample(image, False, (), paper))
            elif mask := masks.get(relative.with_suffix("")):
                samples.append(FileSample(image, bool(read_mask(mask).any()), mask, paper))
            else:
                raise InputError(
                    f"{image}: no mask with that name in {root / 'masks'}. If the image is "
                    f"pristine, move it to {root / 'pristine'} or give it a black mask"
                )
    return samples


def _annotations(root: Path, name: str) -> dict[str, dict[str, Any]]:
    found = [*root.glob(name), *root.glob(f"*/{name}")]
    if not found:
        raise InputError(f"{root}: BioFors's {name} is missing")
    try:
        return dict(json.loads(read_text(found[0])))
    except json.JSONDecodeError as error:
        raise InputError(f"{found[0]}: not JSON: {error}") from error


def _panel(root: Path, paper: str, panel: str) -> Path:
    return root / paper / (panel if panel.endswith(".png") else f"{panel}.png")


def biofors_pristine(root: Path, name: str, count: int) -> list[FileSample]:
    """Blots from papers with no known manipulation, from the third that belongs to set `name`."""
    suspect = _annotations(root, "cstd_gt.json").keys() | _annotations(root, "idd_gt.json").keys()
    kinds = _annotations(root, "classification.json")
    papers = sorted(kinds.keys() - suspect)[_SHARE_BIOFORS.index(name) :: len(_SHARE_BIOFORS)]
    pool = [
        FileSample(_panel(root, paper, panel), False, (), paper)
        for paper in papers
        for panel, kind in kinds[paper].items()
        if kind == "Blot/Gel"
    ]
    if len(pool) < count:
        raise InputError(f"{root}: {name} needs {count} pristine blots, and has only {len(pool)}")
    return _shuffled(pool)[:count]


def _box_between(corners: Sequence[float]) -> Box:
    """From BioFors's x, y, x, y of two opposite corners, both of which are inside the box."""
    (x0, y0), (x1, y1) = np.sort(np.reshape(corners, (2, 2)).astype(int).clip(0), 0).tolist()
    return Box(x0, y0, x1 + 1, y1 + 1)


def biofors(root: Path) -> TrainTest:
    """The cut/sharp-transition part."""
    spliced = [
        FileSample(_panel(root, paper, panel), True, corners, paper)
        for paper, panels in _annotations(root, "cstd_gt.json").items()
        for panel, boxes in panels.items()
        if (corners := tuple(map(_box_between, boxes)))
    ]
    return split_7_to_3(spliced + biofors_pristine(root, "biofors", len(spliced)))


def rsiid(root: Path) -> TrainTest:
    """The splicing part. A forgery and its pristine original stay on one side of every split."""
    forged = []
    for folder in sorted(root.glob("*set/simple/forgery/*/splicing/*/")):
        image, mask = folder / "figure_forgery.png", folder / "figure_forgery_map.png"
        forged.append(FileSample(image, True, mask, folder.relative_to(root).as_posix()))
    # One original may be behind several forgeries. It is used once, and they go where it goes.
    families: dict[bytes, list[FileSample]] = {}
    for sample in _shuffled(forged):
        original = sample.image.with_name("figure_pristine.png")
        if not original.is_file():
            raise InputError(f"{original}: missing")
        family = families.setdefault(
            hashlib.sha256(original.read_bytes()).digest(),
            [FileSample(original, False, (), sample.paper)],
        )
        family.append(FileSample(sample.image, True, sample.truth, family[0].paper))
    members, cut = list(families.values()), round(0.7 * len(families))
    return [s for f in members[:cut] for s in f], [s for f in members[cut:] for s in f]
