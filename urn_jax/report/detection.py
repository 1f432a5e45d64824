"""The report of `urn detect`."""

import dataclasses
from collections.abc import Iterator, Sequence
from typing import Any

from urn_jax.core.errors import InputError
from urn_jax.detector.weights import Weights
from urn_jax.documents.figures import file_digest
from urn_jax.report.base import Fragment, Report
from urn_jax.report.folder import Folder
from urn_jax.screening.findings import Finding, Location, Result, ScoredPanel
from urn_jax.screening.screen import ScreenedPage


def _where(location: Location) -> dict[str, Any]:
    return {key: value for key, value in location._asdict().items() if key != "path"}


class DetectionReport(Report):
    template = "detect.html"
    columns = ("path", "status", "page", "figure", "x0", "y0", "x1", "y1", "score", "mask", "note")

    def __init__(self, folder: Folder, expected: int, weights: Weights) -> None:
        self._calibration = calibration = weights.calibration
        about = {
            "weights": {"name": weights.name, "sha256": weights.digest},
            "threshold": calibration.threshold,
            "calibrated": calibration.calibrated,
            "calibration": dataclasses.asdict(calibration),
        }
        super().__init__(folder, expected, about)
        self._findings: list[tuple[int, Fragment]] = []
        self._figures: dict[int, list[Fragment]] = {}

    def add_input(self, path: str, pages: Iterator[ScreenedPage]) -> str | None:
        """Takes pages until they end or fail, and returns the error if they fail."""
        entry: dict[str, Any] = {"path": path, "sha256": None, "error": None}
        entry |= {"panels": [], "other_panels": [], "not_screened": [], "observations": []}
        try:
            entry["sha256"] = file_digest(path)
            for page in pages:
                self._add_page(entry, page)
        except InputError as error:
            entry["error"] = str(error)
        self.add(entry)
        return entry["error"]

    def add_result(self, result: Result, entry: dict[str, Any] | None = None) -> None:
        """Records a result with its input: `entry`, or else one that is finished."""
        entries = {e["path"]: e for e in (*self.inputs, *([entry] if entry else []))}
        path = result.location.path
        if isinstance(result, Finding):
            for location, facts in result.observations():
                record = {"kind": result.kind, **_where(location), **facts}
                entries[location.path]["observations"].append(record)
            fragment = self.fragment("finding", f"findings/{result.kind}.html", found=result)
            self._findings.append((list(entries).index(path), fragment))
        elif isinstance(result, ScoredPanel):
            panels = entries[path]["panels"]
            mask = self.write_mask(path, len(panels) + 1, result.mask)
            facts = {"score": result.score, "flagged": result.flagged, "mask": mask}
            panels.append({**_where(result.location), **facts})
        else:
            record = {**_where(result.location), "reason": result.reason}
            entries[path]["not_screened"].append(record)

    def _add_page(self, entry: dict[str, Any], page: ScreenedPage) -> None:
        for result in page.results:
            self.add_result(result, entry)
        for figure in page.figures:
            others = (panel for panel in figure.panels if panel.kind != "blot")
            entry["other_panels"] += [{**_where(figure.at(p.box)), "kind": p.kind} for p in others]
            fragment = self.fragment("overview", "_detect.html", figure=figure, entry=entry)
            self._figures.setdefault(len(self.inputs), []).append(fragment)

    def rows(self) -> Iterator[Sequence[Any]]:
        for entry in self.inputs:
            items = [("flagged" if p["flagged"] else "not flagged", p) for p in entry["panels"]]
            items += [("observation", item) for item in entry["observations"]]
            items += [("not screened", item) for item in entry["not_screened"]]
            items += [("error", {"reason": entry["error"]})] if entry["error"] else []
            for status, item in items:
                place = item.get("page"), item.get("figure"), *(item.get("box") or [None] * 4)
                note = item.get("reason") or item.get("kind")
                if other := item.get("other"):
                    note = "reuse: {path}, page {page}, figure {figure}, {box}".format(**other)
                if "score" in item and not self._calibration.calibrated:
                    note = "uncalibrated"
                yield entry["path"], status, *place, item.get("score"), item.get("mask"), note

    def context(self) -> dict[str, Any]:
        # An input that was interrupted half way is left out everywhere.
        done = len(self.inputs)
        return {
            "findings": [fragment for number, fragment in self._findings if number < done],
            "flagged": sum(panel["flagged"] for entry in self.inputs for panel in entry["panels"]),
            "figures": self._figures,
            "screened": sum(len(entry["panels"]) for entry in self.inputs),
            "about_threshold": str(self._calibration),
        }
