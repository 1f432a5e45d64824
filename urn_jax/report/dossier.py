"""All that a report has on one input, as its page shows it."""

import collections
import dataclasses
from typing import Any, NamedTuple

from urn_jax.documents.figures import is_document
from urn_jax.report import wording
from urn_jax.report.gallery import Fragment
from urn_jax.screening.findings import NotScreened


class Card(NamedTuple):
    """A finding, as it is listed under one input.

    Attributes:
        id: Follows from the files' content and the finding's place, so decisions outlast a run.
        name: Of its kind, such as "Possible splice".
        weight: How much attention it asks for: 0 if it is ordinary, up to 3.
        title: Where it is in this input.
    """

    id: str
    name: str
    weight: int
    title: str
    body: Fragment


@dataclasses.dataclass
class Dossier:
    """Holds no pictures.

    Attributes:
        number: Counts the inputs from 1.
        file: Where it is read from. An upload is not stored under its `entry["path"]`.
        name: Short, and unlike that of any other input.
        entry: Its part of `results.json`.
        checked: How many of each kind of panel were looked at.
        figures: Those with panels, under their page and label. The rest are `bare_figures`.
    """

    number: int
    file: str
    name: str
    entry: dict[str, Any]
    cards: list[Card] = dataclasses.field(default_factory=list)
    checked: collections.Counter[str] = dataclasses.field(default_factory=collections.Counter)
    not_screened: list[NotScreened] = dataclasses.field(default_factory=list)
    figures: dict[str, list[Fragment]] = dataclasses.field(default_factory=dict)
    bare_figures: dict[int, Fragment] = dataclasses.field(default_factory=dict)

    @property
    def findings(self) -> list[Card]:
        """The weightiest first, and otherwise in the order in which they were found."""
        return sorted((card for card in self.cards if card.weight), key=lambda card: -card.weight)

    @property
    def ordinary(self) -> list[Card]:
        return [card for card in self.cards if not card.weight]

    @property
    def tally(self) -> collections.Counter[tuple[str, int]]:
        """How many findings there are of each name and weight."""
        return collections.Counter((card.name, card.weight) for card in self.findings)

    @property
    def cause(self) -> str | None:
        """The error, without the path that it starts with."""
        error = self.entry["error"]
        return error and error.removeprefix(f"{self.entry['path']}: ")

    @property
    def gaps(self) -> list[NotScreened]:
        """What an editor may take to have been checked, and was not."""
        return [part for part in self.not_screened if not part.routine]

    @property
    def may_have_charts(self) -> bool:
        """False for an image that was checked whole."""
        return is_document(self.file) or bool(self.not_screened)

    def reasons(self, *, routine: bool) -> dict[str, list[str]]:
        """For each reason why something was not screened, the places where it holds."""
        places = collections.defaultdict[str, dict[str, None]](dict)
        for part in self.not_screened:
            if part.routine == routine:
                places[part.reason][wording.where(part.location)] = None
        return {reason: list(filter(None, found)) for reason, found in places.items()}

    @property
    def urgency(self) -> tuple[int, ...]:
        """Larger for an input that needs a look sooner: findings, then what went unchecked."""
        weights = [card.weight for card in self.cards]
        return (
            max(weights, default=0),
            sum(weights),
            bool(self.cause),
            not self.checked,
            len(self.gaps),
        )
