"""The report of `urn trace`."""

from collections.abc import Iterator, Sequence
from typing import Any

from urn_jax.core.errors import InputError
from urn_jax.documents.figures import file_digest
from urn_jax.matching.descriptors import working_copy
from urn_jax.report.base import Fragment, Report
from urn_jax.report.folder import Folder
from urn_jax.retrieval.index.reader import Index
from urn_jax.retrieval.pictures import Picture
from urn_jax.retrieval.search import Hit
from urn_jax.retrieval.tracing import Traced

_LISTED = 10
_SHOWN = 3
_ROLES = ("host", "donor")


class TraceReport(Report):
    template = "trace.html"
    columns = ("path", "page", "figure", "role", "rank", "source", "score", "verified", "note")

    def __init__(self, folder: Folder, expected: int, index: Index, method: str) -> None:
        about = {"method": method, "index": {"path": str(index.folder), "pictures": len(index)}}
        super().__init__(folder, expected, about)
        self._index = index
        self._articles: list[tuple[bool, int, Fragment]] = []

    def add_input(self, path: str, results: Iterator[tuple[Picture, Traced]]) -> str | None:
        """An image is one query, and a document one for each panel. Returns any error."""
        entry: dict[str, Any] = {"path": path, "sha256": None, "error": None, "panels": []}
        try:
            entry["sha256"] = file_digest(path)
            for picture, traced in results:
                entry["panels"].append(self._add_query(picture, traced, len(entry["panels"]) + 1))
        except InputError as error:
            entry["error"] = str(error)
        panels = entry["panels"]
        entry["mask"] = panels[0]["mask"] if len(panels) == 1 else None
        for role in _ROLES:
            entry[role] = [candidate for panel in panels for candidate in panel[role]]
            if len(panels) > 1:
                entry[role].sort(key=lambda c: (not c["verified"], -c["score"]))
        self.add(entry)
        return entry["error"]

    def _add_query(self, picture: Picture, traced: Traced, number: int) -> dict[str, Any]:
        def described(match: Hit) -> dict[str, Any]:
            origin, copy = self._index.origin(match.entry), match.entry in traced.copies
            facts = {"score": round(match.score, 4), "verified": match.verified, "copy": copy}
            return {**origin._asdict(), **facts}

        path, page, figure, box = picture.origin
        panel: dict[str, Any] = {"page": page, "figure": figure, "box": box, "basis": traced.basis}
        known = traced.basis != "no_evidence"
        panel["mask"] = self.write_mask(path, number, traced.mask) if known else None
        shown = {}
        for role, matches in zip(_ROLES, (traced.hosts, traced.donors), strict=True):
            panel[role] = [described(match) for match in matches[:_LISTED]]
            best = [match for match in matches[:_SHOWN] if match.verified] or matches[:1]
            shown[role] = [(described(m), self._index.pixels(m.entry), m.evidence) for m in best]
        values = {"pixels": working_copy(picture.pixels), "mask": traced.mask, "shown": shown}
        found = any(match.verified for match in traced.hosts + traced.donors)
        article = self.fragment("query", "_trace.html", path=path, panel=panel, **values)
        self._articles.append((not found, len(self.inputs), article))
        return panel

    def rows(self) -> Iterator[Sequence[Any]]:
        for entry in self.inputs:
            for panel in entry["panels"]:
                query = entry["path"], panel["page"], panel["figure"]
                for role in _ROLES:
                    for rank, c in enumerate(panel[role], 1):
                        note = "copy" if c["copy"] else None
                        yield *query, role, rank, c["path"], c["score"], c["verified"], note
            if entry["error"]:
                yield entry["path"], *[None] * 7, entry["error"]

    def context(self) -> dict[str, Any]:
        done = sorted((a for a in self._articles if a[1] < len(self.inputs)), key=lambda a: a[:2])
        return {"articles": [a[2] for a in done], "found": sum(not a[0] for a in done)}
