"""Finds the data set that a config names, and holds out its validation split."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from urn_jax.config.schema import DataSettings, Settings
from urn_jax.core.errors import InputError
from urn_jax.data import layouts
from urn_jax.data.forge import Forge, Library
from urn_jax.data.lists import read_list, with_origins
from urn_jax.data.samples import FileSample, Sample, Splits, class_counts

_SCISP = "SciSp is at https://zenodo.org/records/10989921"
_WHERE = {
    "scisp_c": _SCISP,
    "scisp_h": _SCISP,
    "biofors": "BioFors is at https://github.com/vimal-isi-edu/BioFors",
    "rsiid": "RSIID is at https://zenodo.org/records/15095089",
    "folder": "It needs train.txt and test.txt, or images/ and masks/",
    "drawn": "It needs train.txt and test.txt, or images/ and masks/",
}
# The names that the URN authors gave their list files.
_LISTS = {
    "scisp_c": ("SciSp_C_pristine_{}.txt", "SciSp_C_splicing_{}.txt"),
    "scisp_h": ("SciSp_H_{}.txt",),
    "biofors": ("Biofors_pristine_{}.txt", "Biofors_splicing_{}.txt"),
    "rsiid": ("RSIIL_pristine_{}.txt", "RSIIL_splicing_{}.txt"),
}
_DRAWN_SIZES = (256, 128, 200)


def _read(data: DataSettings, split_by_file: bool) -> layouts.TrainTest | None:
    root = Path(data.root)
    for patterns in (("{}.txt",), _LISTS.get(data.name, ())):
        lists = [[root / p.format(split) for p in patterns] for split in ("train", "test")]
        if any(path.exists() for paths in lists for path in paths):
            train, test = ([s for path in paths for s in read_list(path)] for paths in lists)
            return train, test
    if (root / "train" / "images").is_dir() or (root / "images").is_dir():
        return _from_folders(data, split_by_file)
    if data.name == "biofors" and any(root.glob("*/*.png")):
        return layouts.biofors(root)
    if data.name == "rsiid" and any(root.glob("*set/simple")):
        return layouts.rsiid(root)
    return None


def _from_folders(data: DataSettings, split_by_file: bool) -> layouts.TrainTest:
    root = Path(data.root)
    is_split = (root / "train" / "images").is_dir()
    folders = [root / "train", root / "test"] if is_split else [root]
    samples = [sample for folder in folders for sample in layouts.paired_folders(folder)]
    if not split_by_file:
        samples = with_origins(samples, root)
    if is_split:
        train, test = ([s for s in samples if s.image.is_relative_to(f)] for f in folders)
        return train, test
    if split_by_file or data.name in _LISTS:  # The paper's own sets keep its protocol.
        return layouts.split_by_file(_with_pristine(samples, data))
    train, test = layouts.split_by_paper(samples)
    if train and not test:
        raise InputError(
            f"{root}: no paper can be set aside for testing. Sub-folders are papers, and at least "
            "two must have images of the same class. Or split them yourself, into train/ and test/"
        )
    return train, test


def _with_pristine(samples: list[FileSample], data: DataSettings) -> list[FileSample]:
    """Adds pristine blots from BioFors to SciSp, which has none, as the paper does."""
    if not data.name.startswith("scisp") or not all(sample.spliced for sample in samples):
        return samples
    if not data.biofors_root:
        raise InputError(
            f"{data.root}: no pristine images. Set data.biofors_root to draw them from BioFors, "
            f"as the paper does. {_WHERE['biofors']}"
        )
    return samples + layouts.biofors_pristine(Path(data.biofors_root), data.name, len(samples))


def hold_out(samples: Sequence[Sample], share: float, seed: int) -> set[str]:
    """Picks whole groups that make up about `share` of each class, and never all of one."""
    members = class_counts(samples)
    total = np.sum(list(members.values()), 0)
    room = np.minimum(np.ceil(share * total), np.maximum(total - 1, 0))
    groups, chosen = list(members), set()
    for i in np.random.default_rng(seed).permutation(len(groups)):
        if (members[groups[i]] <= room).all():
            room -= members[groups[i]]
            chosen.add(groups[i])
    return chosen


def _drawn(data: DataSettings) -> Splits | None:
    if data.name != "drawn" or data.root:
        return None
    return Splits(*(Forge(Library()).samples(-1 - i, n) for i, n in enumerate(_DRAWN_SIZES)))


def _listed(data: DataSettings, split_by_file: bool) -> layouts.TrainTest:
    found = _read(data, split_by_file) if data.root else None
    if found is None:
        raise InputError(
            f"no data set at data.root={data.root!r}. {_WHERE[data.name]}; docs/datasets.md gives "
            "the layouts. To train without any data, run `urn train --config=quickstart`"
        )
    for name, split in zip(("training", "test"), found, strict=True):
        if not split:
            raise InputError(f"{data.root}: the {name} split is empty")
    return found


def load_split(settings: Settings, split: str, split_by_file: bool = False) -> Sequence[Sample]:
    """The validation split, or the test split, which needs none of a run's other sources."""
    if split == "test":
        drawn = _drawn(settings.data)
        return drawn.test if drawn else _listed(settings.data, split_by_file)[1]
    if samples := load(settings, split_by_file)[0].validation:
        return samples
    raise InputError(f"{settings.data.root}: the run held no images out for validation")


def load(settings: Settings, split_by_file: bool = False) -> tuple[Splits, Forge]:
    """The three splits, and a forge whose sources have nothing from validation or test papers.

    `split_by_file` is for a stored run whose record asks for it.
    """
    data = settings.data
    if drawn := _drawn(data):
        return drawn, Forge(Library())
    listed, test = _listed(data, split_by_file)
    if data.train_on:
        listed = [
            sample for other in data.training_sets() for sample in _listed(other, split_by_file)[0]
        ]
    library = Library.from_folders(settings.forge.panels, settings.forge.microscopy)
    library = library.plus((s.group, s.image) for s in listed if not s.spliced)
    held = set(data.validation_groups) or hold_out(listed, data.validation, settings.seed)
    if unknown := held - library.papers - {sample.group for sample in listed}:
        raise InputError(f"config: data.validation_groups: no paper named {min(unknown)!r}")
    train = [sample for sample in listed if sample.group not in held]
    validation: list[Sample] = [sample for sample in listed if sample.group in held]
    if not train:
        raise InputError("config: data.validation_groups leaves nothing to train on")
    if settings.forge.validation and held & library.papers:
        validation += Forge(library.only(held), drawn=0).samples(-1, settings.forge.validation)
    allowed = library.papers - held - ({s.group for s in test} - {s.group for s in train})
    return Splits(train, validation, test), Forge(library.only(allowed), settings.forge.drawn)
