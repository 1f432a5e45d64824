"""The report of `urn detect`."""

import dataclasses
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar

from urn_jax.core.boxes import Box
from urn_jax.detector.weights import Weights
from urn_jax.documents.inputs import Inputs
from urn_jax.matching.affine import Change
from urn_jax.report import wording
from urn_jax.report.base import Report, fields_of
from urn_jax.report.dossier import Dossier
from urn_jax.report.folder import Folder
from urn_jax.report.page import TEMPLATES
from urn_jax.screening.findings import (
    Finding,
    Furniture,
    Location,
    NotScreened,
    Outcome,
    ScoredPanel,
)
from urn_jax.screening.pages import SplitFigure
from urn_jax.screening.screen import ScreenedPage


class DetectionReport(Report[ScreenedPage]):
    """With `served`, the page offers what `urn app` can do, when it is opened from there."""

    template = "detect.html"
    columns = (
        *("path", "status", "page", "figure", "x0", "y0", "x1", "y1"),
        *("score", "mask", "note", "label"),
    )
    blank: ClassVar = {"panels": [], "other_panels": [], "not_screened": [], "observations": []}

    def __init__(
        self, folder: Folder, inputs: Inputs, weights: Weights, *, served: bool = False
    ) -> None:
        self._calibration, self._served = weights.calibration, served
        about = {
            "weights": {"name": weights.name, "sha256": weights.digest},
            "threshold": weights.calibration.threshold,
            "calibrated": weights.calibration.calibrated,
            "calibration": dataclasses.asdict(weights.calibration),
        }
        super().__init__(folder, inputs, about)

    def add_part(self, dossier: Dossier, part: ScreenedPage) -> int | None:
        for figure in part.figures:
            self.depictions.add_figure(figure)
        for result in part.results:
            self.add_result(result)
        for figure in part.figures:
            self._add_figure(dossier, figure, part.results)
        return part.number

    def add_result(self, result: Outcome) -> None:
        dossier = self.dossiers[result.location.path]
        match result:
            case Finding():
                self.add_finding(result)
                for location, facts in result.observations():
                    record = {"kind": result.kind, **fields_of(location), **facts}
                    self.dossiers[location.path].entry["observations"].append(record)
            case ScoredPanel(location, score, flagged, mask):
                panels = dossier.entry["panels"]
                file = self.write_mask(dossier, len(panels) + 1, mask)
                facts = {"score": score, "flagged": flagged, "mask": file}
                panels.append({**fields_of(location), **facts})
                dossier.checked["blot"] += 1
            case NotScreened():
                dossier.not_screened.append(result)
            case Furniture(location, times):
                reason = f"a logo or other repeated graphic, shown {times} times"
                rest = [p for p in dossier.not_screened if p.location != location]
                dossier.not_screened = [*rest, NotScreened(location, reason, routine=True)]
                dossier.bare_figures.pop(location.figure or 0, None)

    def _add_figure(self, dossier: Dossier, figure: SplitFigure, results: list[Outcome]) -> None:
        for panel in figure.panels:
            if panel.kind != "blot":
                record = {**fields_of(figure.at(panel.box)), "kind": panel.kind}
                dossier.entry["other_panels"].append(record)
                dossier.checked[wording.PANEL_NAMES.get(panel.kind, panel.kind)] += 1
        here = [result for result in results if result.location.figure == figure.number]
        gaps = [r for r in here if isinstance(r, NotScreened) and not r.routine]
        html = TEMPLATES.get_template("figure.html").render(
            figure=figure,
            whole=figure.at(Box.around(figure.pixels)),
            scores={r.location.box: r for r in here if isinstance(r, ScoredPanel)},
            gaps={part.location.box: part for part in gaps if part.location.box},
            show=self.depictions,
        )
        if figure.panels or gaps:
            # A figure can be stored as dozens of pictures.
            number = None if figure.page or figure.source.label else figure.number
            heading = Location(figure.path, figure.page, number, label=figure.source.label)
            dossier.figures.setdefault(wording.where(heading), []).append(self.gallery.keep(html))
        else:
            dossier.bare_figures[figure.number] = self.gallery.keep(html)

    def entry_of(self, dossier: Dossier) -> dict[str, Any]:
        parts = [{**fields_of(p.location), "reason": p.reason} for p in dossier.not_screened]
        return {**dossier.entry, "not_screened": parts}

    def rows(self, entry: dict[str, Any]) -> Iterator[Sequence[Any]]:
        items = [("flagged" if p["flagged"] else "not flagged", p) for p in entry["panels"]]
        items += [("observation", item) for item in entry["observations"]]
        items += [("not screened", item) for item in entry["not_screened"]]
        items += [("error", {"reason": entry["error"]})] if entry["error"] else []
        for status, item in items:
            place = item.get("page"), item.get("figure"), *(item.get("box") or [None] * 4)
            note = _reuse(item) if "other" in item else item.get("reason") or item.get("kind")
            if "score" in item and not self._calibration.calibrated:
                note = "uncalibrated"
            facts = item.get("score"), item.get("mask"), note, item.get("label")
            yield entry["path"], status, *place, *facts

    def context(self) -> dict[str, Any]:
        flags = [panel["flagged"] for d in self.dossiers.values() for panel in d.entry["panels"]]
        return {"flags": flags, "about_threshold": str(self._calibration), "served": self._served}


def _reuse(item: dict[str, Any]) -> str:
    other = item["other"]
    words = [
        other["path"],
        other["page"] and f"page {other['page']}",
        f"figure {other['figure']}",
        "x {0}-{2}, y {1}-{3}".format(*other["box"]),
        wording.change(Change(**item["change"])),
        not item["verified"] and "not verified",
        item["expected"] and f"expected ({item['expected']})",
    ]
    return f"reuse: {', '.join(word for word in words if word)}"
