"""Traces one picture by our method or by the paper's, and gives the answer at its full size."""

import functools
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import cv2
import numpy as np

from urn_jax.core.errors import InputError
from urn_jax.core.images import Mask, Pixels
from urn_jax.core.masks import read_mask
from urn_jax.documents.figures import file_digest, is_document
from urn_jax.matching.descriptors import working_copy
from urn_jax.retrieval import tracing
from urn_jax.retrieval.hybrid import double_jpeg
from urn_jax.retrieval.hybrid.ranking import Ranking, Retriever
from urn_jax.retrieval.index.reader import Index
from urn_jax.retrieval.index.sources import Fingerprint
from urn_jax.retrieval.pictures import Picture, objection, pictures_in
from urn_jax.retrieval.search import Hit, Query
from urn_jax.retrieval.strategies import parts_of, strategy_for
from urn_jax.retrieval.tracing import Regions, Traced

if TYPE_CHECKING:
    from urn_jax.detector.detector import Detector

METHODS = ("ours", "hybrid", "zernike", "sift")
NO_EVIDENCE = "no_evidence"

# The DCT localizer holds several planes of floats at the picture's full size.
_MAX_LOCALIZED_PIXELS = 25_000_000
# A resized pixel is in a mask if this share of it was, so that thin marks survive.
_MARKED = 0.4
# Each piece costs a search, and one under so many pixels is a scrap between two junctions.
_MOST_PIECES, _SCRAP = 4, 200
# The paper reports recall down to this rank.
_RANKED = 100


def query_for(picture: Picture, barred: Collection[int]) -> Query:
    pixels = working_copy(picture.pixels)
    return Query(pixels, strategy_for(pixels), barred)


def fitted(mask: Mask, pixels: Pixels) -> Mask:
    """A mask at the size of a picture."""
    share = cv2.resize(mask.astype(np.float32), pixels.shape[1::-1], interpolation=cv2.INTER_AREA)
    return share > _MARKED


def pieces_between(junctions: Mask) -> list[Mask]:
    """The parts into which junctions cut a panel, largest first. None if they do not cut it."""
    # A junction is often found along most of its length only.
    lines = junctions | (junctions.mean(0) > 0.5) | (junctions.mean(1) > 0.5)[:, None]
    count, labels = cv2.connectedComponents((~lines).view(np.uint8), connectivity=4)
    pieces = sorted((labels == i for i in range(1, count)), key=np.count_nonzero, reverse=True)
    pieces = [piece for piece in pieces[:_MOST_PIECES] if piece.sum() >= _SCRAP]
    return pieces if len(pieces) > 1 else []


class Tracer:
    """Traces pictures in one index.

    `detector` loads the network, which is needed only for a blot whose host is not indexed.
    """

    def __init__(self, index: Index, detector: Callable[[], "Detector"]) -> None:
        if not len(index):
            raise InputError(f"{index.folder}: the index is empty")
        index.complete()
        self.index, self._retriever = index, Retriever(index)
        self._detector = functools.cache(detector)

    def close(self) -> None:
        """Closes its index."""
        self.index.close()

    def __call__(
        self,
        picture: Picture,
        mask: Mask | None = None,
        method: str = "ours",
        barred: Collection[int] = (),
    ) -> Traced:
        """Traces one picture. It is not matched with the `barred` entries."""
        query = query_for(picture, barred)
        small = None if mask is None else fitted(mask, query.pixels)
        if small is not None and not small.any():
            raise InputError(f"{picture.origin.path}: its mask marks too few pixels to search for")
        if method == "ours":
            traced = tracing.trace(self.index, query, small, lambda: self._unaided(picture, query))
        else:
            traced = self._as_in_the_paper(picture, query, small, method)
        return traced._replace(mask=fitted(traced.mask, picture.pixels) if mask is None else mask)

    def file(
        self, path: str, mask_file: Path | None, method: str
    ) -> Iterator[tuple[Picture, Traced]]:
        """Traces an image, or each panel of a document."""
        mask = read_mask(mask_file) if mask_file else None
        if mask is not None and is_document(path):
            raise InputError(f"{path}: a mask can be given for an image, not for a document")
        if mask is not None and not mask.any():
            raise InputError(f"{mask_file}: the mask is empty")
        own = self.index.own_entries(
            path, Fingerprint(Fingerprint.stamp_of(path), file_digest(path))
        )
        for picture in pictures_in(path):
            if mask is not None and mask.shape != (shape := picture.pixels.shape[:2]):
                sizes = "the mask is {1}×{0}, but {4} is {3}×{2}".format(*mask.shape, *shape, path)
                raise InputError(f"{mask_file}: {sizes}")
            if not (reason := objection(picture.pixels)):
                yield picture, self(picture, mask, method, own)
            elif not is_document(path):
                raise InputError(f"{path}: {reason}")

    def _localized(self, picture: Picture, query: Query) -> Mask | None:
        path, pixels = picture.origin.path, picture.pixels
        if is_document(path) or pixels[..., 0].size > _MAX_LOCALIZED_PIXELS:
            return None
        mask = double_jpeg.localize(pixels, double_jpeg.quantisation_of(path))
        return None if mask is None else fitted(mask, query.pixels)

    def _unaided(self, picture: Picture, query: Query) -> Regions:
        """Where the picture itself says that it was spliced."""
        if query.strategy.localizer == "junctions":
            prediction = self._detector()(picture.pixels)
            if pieces := pieces_between(fitted(prediction.mask, query.pixels)):
                return Regions(pieces, "junctions")
        elif (mask := self._localized(picture, query)) is not None and mask.any():
            return Regions(parts_of(mask), "double_jpeg")
        return Regions([], NO_EVIDENCE)

    def _as_in_the_paper(
        self, picture: Picture, query: Query, mask: Mask | None, method: str
    ) -> Traced:
        """The paper's method ranks and does not verify. With no region, it seeks the host only."""
        basis = "double_jpeg" if mask is None else "given"
        mask = self._localized(picture, query) if mask is None else mask
        if mask is None or not mask.any():
            mask, basis = np.zeros(query.pixels.shape[:2], bool), NO_EVIDENCE

        def ranked(region: Mask) -> list[Hit]:
            rank: Callable[..., Ranking] = self._retriever.hybrid
            if method != "hybrid":
                rank = functools.partial(self._retriever.rank, method)
            entries, scores, _ = rank(query.pixels, region, query.barred)
            return list(map(Hit, entries[:_RANKED].tolist(), scores[:_RANKED].tolist()))

        return Traced(ranked(~mask), ranked(mask) if mask.any() else [], set(), mask, basis)
