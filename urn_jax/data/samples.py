"""What every data set is made of."""

import dataclasses
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np

from urn_jax.core.boxes import Box
from urn_jax.core.errors import InputError
from urn_jax.core.images import Mask, Pixels, read_image
from urn_jax.core.masks import read_mask


class Example(NamedTuple):
    image: Pixels
    mask: Mask


class Sample(Protocol):
    """An example that is not in memory yet.

    Samples of one `group`, a paper, are kept in one split, and resampled together.
    """

    @property
    def name(self) -> str: ...
    @property
    def group(self) -> str: ...
    @property
    def spliced(self) -> bool: ...
    def load(self) -> Example: ...


def class_counts(samples: Iterable[Sample]) -> dict[str, np.ndarray]:
    """Each group's numbers of pristine and of spliced samples."""
    counts: dict[str, np.ndarray] = {}
    for sample in samples:
        counts.setdefault(sample.group, np.zeros(2, int))[int(sample.spliced)] += 1
    return counts


class Splits(NamedTuple):
    train: Sequence[Sample]
    validation: Sequence[Sample]
    test: Sequence[Sample]


@dataclasses.dataclass(frozen=True)
class FileSample:
    """An image file, whose truth is a mask file or some boxes."""

    image: Path
    spliced: bool
    truth: Path | tuple[Box, ...] = ()
    paper: str = ""

    @property
    def name(self) -> str:
        return str(self.image)

    @property
    def group(self) -> str:
        return self.paper or self.name

    def load(self) -> Example:
        image = read_image(self.image)
        if isinstance(self.truth, Path):
            mask = read_mask(self.truth)
        else:
            mask = np.zeros(image.shape[:2], bool)
            for box in self.truth:
                box.of(mask)[:] = True
        if mask.shape != image.shape[:2]:
            raise InputError(
                f"{self.truth}: the mask is {mask.shape[1]}×{mask.shape[0]}, but its image "
                f"{self.image} is {image.shape[1]}×{image.shape[0]}"
            )
        if mask.any() != self.spliced:
            label, state = ("spliced", "empty") if self.spliced else ("pristine", "not empty")
            raise InputError(
                f"{self.image}: labelled {label}, but its mask {self.truth} is {state}"
            )
        return Example(image, mask)
