"""Folder trees of images, and how each is split 7:3 into training and test.

No split depends on a run's seed, so all runs have one test set. The public data sets are read
under the paper's protocol, which takes as many pristine images as spliced ones.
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
from urn_jax.data.samples import FileSample, class_counts

TrainTest = tuple[list[FileSample], list[FileSample]]

_TRAIN_SHARE = 0.7
# These sets take their pristine images from BioFors, each from its own third of the papers.
_SHARE_BIOFORS = ("biofors", "scisp_c", "scisp_h")
# Names that a splice's files may have in RSIID. Its authors' evaluation reads `figure_host_gt`,
# and their sample of a copy-move has `figure_forgery`, `figure_forgery_map` and `figure_pristine`.
_RSIID_FORGED = ("figure_forgery", "figure_host_forgery", "figure_host")
_RSIID_MASK = ("figure_host_map", "figure_host_gt", "figure_forgery_map", "figure_forgery_gt")
_RSIID_ORIGINAL = ("figure_host_pristine", "figure_pristine", "figure_host")


def _hash(text: str) -> bytes:
    return hashlib.sha256(text.encode()).digest()


def _shuffled(samples: Iterable[FileSample]) -> list[FileSample]:
    """Shuffles by a hash of file names, so that the order is the same wherever a set is kept."""
    return sorted(samples, key=lambda sample: _hash("/".join(sample.image.parts[-2:])))


def split_by_file(samples: Iterable[FileSample]) -> TrainTest:
    """Splits each class on its own, as the paper does. A paper may end up on both sides."""
    shuffled, train, test = _shuffled(samples), [], []
    for spliced in (True, False):
        members = [sample for sample in shuffled if sample.spliced == spliced]
        cut = round(_TRAIN_SHARE * len(members))
        train += members[:cut]
        test += members[cut:]
    return train, test


def split_by_paper(samples: Iterable[FileSample]) -> TrainTest:
    """Gives the test split whole papers, as near to its share of each class as they allow."""
    shuffled = _shuffled(samples)
    if not any(sample.paper for sample in shuffled):
        return split_by_file(shuffled)
    counts = class_counts(shuffled)
    total, taken = np.sum(list(counts.values()), 0), np.zeros(2, int)
    wanted, tested = (1 - _TRAIN_SHARE) * total, set()

    def miss(test: np.ndarray) -> float:
        """How far a test split is from its share. Worst is a class that training would lack."""
        each = np.abs(test - wanted) / total.clip(1) + (test == 0) + 4 * (test == total)
        return float(each[total > 0].sum())

    # By their names' hashes: in the order of their files, large papers would come first.
    for paper in sorted(counts, key=lambda name: _hash(Path(name).name)):
        if (taken + counts[paper] <= wanted + 0.5).all():
            taken += counts[paper]
            tested.add(paper)
    while left := {paper: miss(taken + n) for paper, n in counts.items() if paper not in tested}:
        paper = min(left, key=left.__getitem__)
        if left[paper] >= miss(taken):
            break
        taken += counts[paper]
        tested.add(paper)
    return [s for s in shuffled if s.group not in tested], [
        s for s in shuffled if s.group in tested
    ]


def paired_folders(root: Path) -> list[FileSample]:
    """Reads `images/` with `masks/` by file stem, and `pristine/`. Sub-folders are papers."""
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
    """Picks `count` blots from BioFors's papers that have no known manipulation.

    Each data set `name` has its own third of those papers.
    """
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
    """Reads BioFors's cuts and sharp transitions, with as many pristine blots."""
    spliced = [
        FileSample(_panel(root, paper, panel), True, corners, paper)
        for paper, panels in _annotations(root, "cstd_gt.json").items()
        for panel, boxes in panels.items()
        if (corners := tuple(map(_box_between, boxes)))
    ]
    return split_by_file(spliced + biofors_pristine(root, "biofors", len(spliced)))


def _rsiid_files(folder: Path) -> list[Path]:
    """A splice's forged image, its mask, and the image before it was forged."""
    present, found = {path.stem for path in folder.glob("*.png")}, []
    for names in (_RSIID_FORGED, _RSIID_MASK, _RSIID_ORIGINAL):
        name = next((name for name in names if name in present), None)
        if name is None:
            raise InputError(
                f"{folder}: has none of {'.png, '.join(names)}.png left to use. List files, as in "
                "docs/datasets.md, can name any images"
            )
        present.remove(name)
        found.append(folder / f"{name}.png")
    return found


def rsiid(root: Path) -> TrainTest:
    """Reads RSIID's splices. A forgery and its pristine original stay in one split."""
    forged, originals = [], {}
    for folder in sorted(root.glob("*set/simple/forgery/*/splicing/*/")):
        image, mask, originals[folder] = _rsiid_files(folder)
        forged.append(FileSample(image, True, mask, folder.relative_to(root).as_posix()))
    # One original may be behind several forgeries. It is used once, and they go where it goes.
    families: dict[bytes, list[FileSample]] = {}
    for sample in _shuffled(forged):
        original = originals[sample.image.parent]
        family = families.setdefault(
            hashlib.sha256(original.read_bytes()).digest(),
            [FileSample(original, False, (), sample.paper)],
        )
        family.append(FileSample(sample.image, True, sample.truth, family[0].paper))
    members, cut = list(families.values()), round(_TRAIN_SHARE * len(families))
    return [s for f in members[:cut] for s in f], [s for f in members[cut:] for s in f]
