"""The pristine pictures that the forge works from, grouped by paper."""

import dataclasses
import functools
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

import cv2
import numpy as np

from urn_jax.core.errors import InputError
from urn_jax.core.images import image_files, read_image
from urn_jax.core.planes import shrunk

_MAX_SIDE = 1024
# Sources that a process keeps decoded. Published panels take about 50 kB each.
_KEPT = 8192


@functools.lru_cache(maxsize=_KEPT)
def read_source(path: Path, colour: bool) -> np.ndarray:
    """A source as uint8, at most `_MAX_SIDE` long. Blots are grey; publication tints them."""
    image = read_image(path)
    if not colour:
        image = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
    return shrunk(image, _MAX_SIDE)


@dataclasses.dataclass(frozen=True)
class Library:
    """Files by paper. Those in `microscopy` get pasted regions; the rest are blots."""

    by_paper: Mapping[str, tuple[Path, ...]] = dataclasses.field(default_factory=dict)
    microscopy: frozenset[Path] = frozenset()

    @classmethod
    def from_folders(cls, blots: Iterable[str], microscopy: Iterable[str] = ()) -> "Library":
        """A sub-folder is a paper. An image outside any stands for a paper of its own."""

        def entries(folders: Iterable[str]) -> list[tuple[str, Path]]:
            found = []
            for folder in map(Path, folders):
                if not (files := image_files(folder)):
                    raise InputError(f"{folder}: not a folder with images to forge from")
                found += [(path.relative_to(folder).parts[0], path) for path in files]
            return found

        cells = entries(microscopy)
        return cls({}, frozenset(path for _, path in cells)).plus(entries(blots) + cells)

    @property
    def papers(self) -> set[str]:
        return set(self.by_paper)

    @property
    def files(self) -> list[Path]:
        return [path for paths in self.by_paper.values() for path in paths]

    def plus(self, entries: Iterable[tuple[str, Path]]) -> "Library":
        by_paper = {paper: list(paths) for paper, paths in self.by_paper.items()}
        for paper, path in entries:
            by_paper.setdefault(paper, []).append(path)
        return Library({paper: tuple(paths) for paper, paths in by_paper.items()}, self.microscopy)

    def only(self, papers: Collection[str]) -> "Library":
        return Library({k: v for k, v in self.by_paper.items() if k in papers}, self.microscopy)

    @functools.cached_property
    def _odds(self) -> tuple[list[str], np.ndarray]:
        weights = np.array([len(paths) for paths in self.by_paper.values()]) ** (1 / 3)
        return list(self.by_paper), weights.cumsum() / weights.sum()

    def choose_paper(self, rng: np.random.Generator) -> str:
        """Odds grow with the cube root of a paper's panels, so that no paper dominates."""
        papers, cumulative = self._odds
        return papers[min(int(cumulative.searchsorted(rng.random())), len(papers) - 1)]
