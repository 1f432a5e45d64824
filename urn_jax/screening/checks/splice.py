"""Junctions in blots and gels, as the network finds them."""

import dataclasses
from collections.abc import Iterator

from urn_jax.core.images import Mask, Pixels
from urn_jax.detector.detector import Prediction
from urn_jax.documents.overlays import NOT_SHOWN
from urn_jax.panels.finder import Panel
from urn_jax.screening import declared
from urn_jax.screening.check import Check
from urn_jax.screening.findings import Finding, NotScreened, Observation, Outcome, ScoredPanel
from urn_jax.screening.pages import SplitPage

# The network marks a junction with a band of 7 pixels, and needs some blot on both sides of it.
MIN_SIDE = 12
# The network's four maps of such a panel take 400 MB.
MAX_PANEL_PIXELS = 25_000_000

HIDDEN = NOT_SHOWN.format("something else lies over it, or it is cropped away")
NOT_A_BLOT = "not a blot or gel, so checked for repeats but not for splices"


@dataclasses.dataclass(frozen=True)
class Splice(Finding):
    """A blot whose score is above the threshold."""

    kind = "splice"
    pixels: Pixels
    prediction: Prediction

    @property
    def junction(self) -> Mask:
        """The mask, or the strongest response where the threshold lies below the mask's cut."""
        probability, mask = self.prediction.probability, self.prediction.mask
        return mask if mask.any() else probability > probability.max() / 2

    def observations(self) -> Iterator[Observation]:
        """None: `results.json` has it as a panel that is `flagged`."""
        return iter(())


def objection(panel: Panel) -> str | None:
    """Why a panel cannot be scored, if it cannot."""
    if panel.kind != "blot":
        return NOT_A_BLOT
    if min(panel.box.width, panel.box.height) < MIN_SIDE:
        return f"under {MIN_SIDE} pixels across: too small to show a junction"
    if panel.box.area > MAX_PANEL_PIXELS:
        return f"over the limit of {MAX_PANEL_PIXELS:,} pixels for one panel"
    return None


class SpliceCheck(Check):
    def page(self, page: SplitPage) -> Iterator[Outcome]:
        detector = self.setup.detector
        for figure in page.figures:
            boxes = []
            for panel in figure.panels:
                if not declared.is_shown(figure.source, panel.box):
                    yield NotScreened(figure.at(panel.box), HIDDEN)
                elif reason := objection(panel):
                    yield NotScreened(figure.at(panel.box), reason, routine=reason == NOT_A_BLOT)
                else:
                    boxes.append(panel.box)
            predictions = detector.map(box.of(figure.pixels) for box in boxes)
            for box, raw in zip(boxes, predictions, strict=True):
                found = detector.revised(
                    raw, declared.undeclared(raw.probability, figure.source, box)
                )
                yield ScoredPanel(figure.at(box), found.score, found.flagged, found.mask)
                if found.flagged:
                    yield Splice(figure.at(box), box.of(figure.pixels), found)
