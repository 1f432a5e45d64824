"""The report of `urn trace`."""

import dataclasses
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np

from urn_jax.core.images import Mask, Pixels
from urn_jax.documents.inputs import Inputs
from urn_jax.matching.affine import Change
from urn_jax.matching.descriptors import working_copy
from urn_jax.report.base import Report
from urn_jax.report.dossier import Dossier
from urn_jax.report.folder import Folder
from urn_jax.retrieval.index.reader import Index
from urn_jax.retrieval.pictures import Picture
from urn_jax.retrieval.search import Hit
from urn_jax.retrieval.tracer import NO_EVIDENCE
from urn_jax.retrieval.tracing import Traced
from urn_jax.screening.findings import Finding, Location

# For each role: the candidates in `results.json`, and the verified ones on the page.
_LISTED, _SHOWN = 10, 3
_ROLES = ("host", "donor")


class SourcePicture(NamedTuple):
    """An indexed picture beside a query.

    Attributes:
        role: "host", "donor" or "copy".
        region: What it explains of the query's working copy. Nothing, unless it is verified.
        matrix: From that working copy to `pixels`.
    """

    role: str
    verified: bool
    location: Location
    pixels: Pixels
    region: Mask
    matrix: np.ndarray
    change: Change


@dataclasses.dataclass(frozen=True)
class TracedPicture(Finding):
    """`mask` is where donors were looked for, and `basis` says how that was found."""

    kind = "source"
    pixels: Pixels
    mask: Mask
    basis: str
    sources: Sequence[SourcePicture]

    @property
    def ordinary(self) -> bool:
        return not any(source.verified for source in self.sources)


class TraceReport(Report[tuple[Picture, Traced]]):
    """An image is one query, and a document one for each panel."""

    template = "trace.html"
    columns = ("path", "page", "figure", "role", "rank", "source", "score", "verified", "note")
    blank: ClassVar = {"panels": [], "mask": None, "host": [], "donor": []}

    def __init__(self, folder: Folder, inputs: Inputs, index: Index, method: str) -> None:
        about = {"method": method, "index": {"path": str(index.folder), "pictures": len(index)}}
        super().__init__(folder, inputs, about)
        self._index = index

    def add_part(self, dossier: Dossier, part: tuple[Picture, Traced]) -> int | None:
        (origin, pixels), traced = part
        panels, sources = dossier.entry["panels"], []
        panel: dict[str, Any] = {"page": origin.page, "figure": origin.figure, "box": origin.box}
        known = traced.basis != NO_EVIDENCE
        mask = self.write_mask(dossier, len(panels) + 1, traced.mask) if known else None
        panel |= {"basis": traced.basis, "mask": mask}
        for role, hits in zip(_ROLES, (traced.hosts, traced.donors), strict=True):
            panel[role] = [self._listed(hit, traced) for hit in hits[:_LISTED]]
            for hit in [hit for hit in hits[:_SHOWN] if hit.verified] or hits[:1]:
                is_copy = hit.verified and hit.entry in traced.copies
                sources.append(self._source(pixels, hit, "copy" if is_copy else role))
        panels.append(panel)
        dossier.checked["picture"] += 1
        location = Location(*origin)
        self.add_finding(TracedPicture(location, pixels, traced.mask, traced.basis, sources))
        return origin.page

    def _listed(self, hit: Hit, traced: Traced) -> dict[str, Any]:
        facts = {"score": round(hit.score, 4), "verified": hit.verified}
        return {
            **self._index.origin(hit.entry)._asdict(),
            **facts,
            "copy": hit.entry in traced.copies,
        }

    def _source(self, query: Pixels, hit: Hit, role: str) -> SourcePicture:
        origin, pixels = self._index.origin(hit.entry), self._index.pixels(hit.entry)
        region: Mask = np.zeros(working_copy(query).shape[:2], bool)
        # A candidate with no alignment is laid corner on corner.
        matrix = np.diag([*np.divide(pixels.shape[1::-1], region.shape[::-1]), 1])
        if hit.evidence:
            matrix = hit.evidence.matrix
            region = hit.evidence.region if hit.verified else region
        zoom = origin.box.width / pixels.shape[1] * region.shape[1] / query.shape[1]
        change = Change.of(np.diag([zoom, zoom, 1]) @ matrix, inverted=False)
        return SourcePicture(role, hit.verified, Location(*origin), pixels, region, matrix, change)

    def entry_of(self, dossier: Dossier) -> dict[str, Any]:
        panels = dossier.entry["panels"]
        entry = {**dossier.entry, "mask": panels[0]["mask"] if len(panels) == 1 else None}
        for role in _ROLES:
            entry[role] = [candidate for panel in panels for candidate in panel[role]]
            if len(panels) > 1:
                entry[role].sort(key=lambda c: (not c["verified"], -c["score"]))
        return entry

    def rows(self, entry: dict[str, Any]) -> Iterator[Sequence[Any]]:
        for panel in entry["panels"]:
            query = entry["path"], panel["page"], panel["figure"]
            for role in _ROLES:
                for rank, c in enumerate(panel[role], 1):
                    note = "copy" if c["copy"] else None
                    yield *query, role, rank, c["path"], c["score"], c["verified"], note
        for note in (entry["error"], *(part["reason"] for part in entry.get("not_screened", ()))):
            if note:
                yield entry["path"], *[None] * 7, note
