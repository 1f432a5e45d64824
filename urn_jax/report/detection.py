"""The report of `urn detect`."""

import dataclasses
from collections.abc import Iterator, Sequence
from typing import Any

from urn_jax.core.boxes import Box
from urn_jax.core.errors import InputError
from urn_jax.detector.weights import Weights
from urn_jax.documents.figures import file_digest
from urn_jax.report.base import Fragment, Report
from urn_jax.report.folder import Folder
from urn_jax.retrieval.index.index import Index
from urn_jax.retrieval.reuse import Reuse
from urn_jax.screening.findings import Figure, ScreenedFigure, ScreenedPage


def _where(figure: Figure, box: Box) -> dict[str, Any]:
    return {
        "page": figure.page,
        "figure": figure.number,
        "box": list(box),
        "page_box": figure.on_page(box),
    }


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
        self._findings: list[tuple[float, int, Fragment]] = []
        self._observations: list[tuple[int, Fragment]] = []
        self._figures: dict[int, list[Fragment]] = {}

    def add_input(self, path: str, pages: Iterator[ScreenedPage]) -> str | None:
        """Takes pages until they end or fail, and returns the error if they fail."""
        entry: dict[str, Any] = {"path": path, "sha256": None, "error": None}
        entry |= {"panels": [], "not_screened": [], "observations": []}
        try:
            entry["sha256"] = file_digest(path)
            for page in pages:
                self._add_page(entry, page)
        except InputError as error:
            entry["error"] = str(error)
        self.add(entry)
        return entry["error"]

    def add_reuse(self, index: Index, reuse: Reuse) -> None:
        """Records, with the input that has the first, two places that show the same pixels."""
        first, second = (index.origin(entry)._asdict() for entry in reuse[:2])
        number = next(n for n, entry in enumerate(self.inputs) if entry["path"] == first["path"])
        place = {key: value for key, value in first.items() if key != "path"}
        self.inputs[number]["observations"].append({"kind": "reuse", **place, "other": second})
        pixels = {"pixels": index.pixels(reuse.first), "source": index.pixels(reuse.second)}
        values = {"first": first, "second": second, "evidence": reuse.evidence, **pixels}
        self._observations.append((number, self.fragment("reuse", **values)))

    def _add_page(self, entry: dict[str, Any], page: ScreenedPage) -> None:
        for screened in page.figures:
            self._add_figure(entry, screened)
        for figure, box, line in page.contacts:
            found = {"kind": "separate_pieces", **_where(figure, box)}
            entry["observations"].append(found)
            values = {"path": entry["path"], "where": found, "figure": figure, "box": box}
            fragment = self.fragment("contact", line=line, **values)
            self._observations.append((len(self.inputs), fragment))
        nowhere = {"page": page.number, "figure": None, "box": None, "page_box": None}
        entry["not_screened"] += [{**nowhere, "reason": reason} for reason in page.unreadable]

    def _add_figure(self, entry: dict[str, Any], screened: ScreenedFigure) -> None:
        figure, path, first = screened.figure, entry["path"], len(entry["panels"]) + 1
        for number, (box, prediction) in enumerate(screened.scored, first):
            panel = {
                **_where(figure, box),
                "score": prediction.score,
                "flagged": prediction.flagged,
            }
            entry["panels"].append(
                {**panel, "mask": self.write_mask(path, number, prediction.mask)}
            )
            if prediction.flagged:
                values = {"path": path, "where": panel, "figure": figure, "box": box}
                fragment = self.fragment("finding", number=number, prediction=prediction, **values)
                self._findings.append((-prediction.logit, len(self.inputs), fragment))
        for box, reason in screened.not_screened:
            entry["not_screened"].append({**_where(figure, box), "reason": reason})
        fragment = self.fragment("overview", screened=screened, first=first)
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
        ranked = sorted(self._findings, key=lambda finding: finding[:2])
        return {
            "findings": [fragment for _, number, fragment in ranked if number < done],
            "observations": [fragment for number, fragment in self._observations if number < done],
            "figures": self._figures,
            "screened": sum(len(entry["panels"]) for entry in self.inputs),
            "about_threshold": str(self._calibration),
        }
