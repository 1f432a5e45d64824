"""Labels for documents that have a fixed layout: the pages of a PDF, and slides."""

import collections
import dataclasses
import itertools
import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from urn_jax.documents.geometry import Matrix, Rect, bounds, hull, onto, overlaps
from urn_jax.documents.labels import captions, letters, pairing
from urn_jax.documents.labels.letters import Letter
from urn_jax.documents.labels.zones import DOWN, Caption, Zone, zones
from urn_jax.documents.pages import Page

_MARGIN = 0.07  # This share of a page, along each edge, is left to logos and banners.
_PROSE_WORDS = 9  # Running text has this many plain words, and
_WORDS_TO_A_LINE = 3  # this many to a line. The lettering of a diagram has fewer.
_PLATE_WORDS = 80  # A figure's own sentences and a preprint's banner come to fewer.
_FLUSH = 7  # The paragraphs of one caption line up to within this many points.
_INSIDE = 0.6  # The share of a picture that lies in its zone. Its blank rim may not.
_BARE_FIGURE_PAGE = 0.005  # On a page without a sentence, even one blot is a figure.
_FIGURE_PAGE = 0.15  # A figure that has no room for its caption fills at least this of its page.


class Text(NamedTuple):
    """A paragraph, a text box or a lone word. Lines end with a line feed."""

    words: str
    place: Rect

    @property
    def is_prose(self) -> bool:
        count, lines = captions.plain_words(self.words), len(self.words.splitlines())
        is_running = count >= max(_PROSE_WORDS, _WORDS_TO_A_LINE * lines)
        return is_running or captions.heads_a_table(self.words)


class Sheet(NamedTuple):
    """A page, turned so that its text is upright.

    Attributes:
        marks: Around all ink that is neither a picture nor text.
        upright: From the page as it is displayed to these coordinates.
        backdrops: The places of watermarks. They are not among `pictures`.
    """

    page: Rect
    pictures: list[Rect]
    texts: list[Text]
    marks: list[Rect]
    upright: Matrix = np.eye(3)
    backdrops: Collection[Rect] = ()


@dataclasses.dataclass(frozen=True)
class Naming:
    """The labels of one page. `rest` is that of whatever lies in no zone."""

    sheet: Sheet
    zones: list[Zone]
    rest: str | None = None

    @property
    def labels(self) -> set[str]:
        return {label for label in (self.rest, *(zone.label for zone in self.zones)) if label}

    def applied(self, page: Page) -> Page:
        """The page with its labels filled in."""
        labels = [self._label_on_page(figure.place) for figure in page.figures]
        series = {label: self._letters(label) for label in set(labels) if label}
        figures = [
            dataclasses.replace(figure, label=label, letters=series.get(label or "", ()))
            for figure, label in zip(page.figures, labels, strict=True)
        ]
        unreadable = [u._replace(label=self._label_on_page(u.place)) for u in page.unreadable]
        return Page(page.number, figures, unreadable)

    def claims(self, place: Rect) -> set[str]:
        """The labels that a place of the sheet could have. A zone's core outranks its sides."""
        cores = {z.label for z in self.zones if z.core and _share(place, z.core) > 1 - _INSIDE}
        wholes = {z.label for z in self.zones if _share(place, z.whole) >= _INSIDE}
        return cores or wholes or ({self.rest} if self.rest else set())

    def label(self, place: Rect) -> str | None:
        if not _in_body(place, self.sheet.page) or any(
            np.allclose(place, backdrop, atol=1) for backdrop in self.sheet.backdrops
        ):
            return None
        claims = self.claims(place)
        return claims.pop() if len(claims) == 1 else None

    def _label_on_page(self, place: Rect | None) -> str | None:
        return None if place is None else self.label(bounds(self.sheet.upright @ onto(place)))

    def _letters(self, label: str) -> tuple[Letter, ...]:
        own = [place for place in self.sheet.pictures if self.label(place) == label]
        if not own or not label[-1].isdigit() or (self.sheet.upright != np.eye(3)).any():
            return ()
        lone = [
            Letter(name, text.place)
            for text in self.sheet.texts
            if (name := captions.letter_of(text.words)) and self.claims(text.place) == {label}
        ]
        found = letters.series(lone, hull(own))
        # If the caption names the next letter, that is part of a picture, and its place is unknown.
        following = chr(ord(max(letter.name for letter in found)) + 1) if found else None
        legends = (
            text.words for text in self.sheet.texts if captions.label_of(text.words) == label
        )
        return () if following in captions.panels_named(" ".join(legends)) else found


def namings(sheets: Sequence[Sheet]) -> list[Naming]:
    """For each page, from its own captions, or else from those that have no figure on theirs."""
    found = [_own_naming(sheet) for sheet in _without_backdrops(sheets)]
    for number, (earlier, naming) in enumerate(itertools.pairwise(found), 1):
        # A caption that heads a page may be the last page's, and not that of the figure below it.
        if all(zone.way == DOWN for zone in naming.zones) and _has_unnamed_figure(
            earlier, number - 1
        ):
            found[number] = Naming(naming.sheet, []) if naming.zones else naming
    placed = [naming.labels for naming in found]
    anywhere = set[str]().union(*placed)
    entries: list[pairing.Entry] = []
    for number, naming in enumerate(found):
        orphans = (c.label for c in _captions(naming.sheet) if c.label not in anywhere)
        entries += [*dict.fromkeys(orphans), *[number] * _has_unnamed_figure(naming, number)] or [
            None
        ]
    for number, label in pairing.paired(entries).items():
        earlier_fit = all(_may_precede(other, label) for page in placed[:number] for other in page)
        later_fit = all(
            _may_precede(label, other) for page in placed[number + 1 :] for other in page
        )
        if earlier_fit and later_fit:
            found[number] = dataclasses.replace(found[number], rest=label)
    return found


def _own_naming(sheet: Sheet) -> Naming:
    """A page with one caption and no running text is all that figure's."""
    found, labels = _zones(sheet), {caption.label for caption in _captions(sheet)}
    if not sheet.pictures and len(labels) > 1 and labels - {zone.label for zone in found}:
        found = []  # In a list of legends, what lies above the first is not its figure.
    has_figure = found or any(_in_body(place, sheet.page) for place in sheet.pictures)
    is_plate = has_figure and len(labels) == 1 and _running_words(sheet) < _PLATE_WORDS
    return Naming(sheet, found, labels.pop() if is_plate else None)


def _running_words(sheet: Sheet) -> int:
    others = (text for text in sheet.texts if text.is_prose and not captions.label_of(text.words))
    return sum(captions.plain_words(text.words) for text in others)


def _captions(sheet: Sheet) -> list[Caption]:
    """Each with the paragraphs that go on directly below it, in its own measure."""
    found: list[Caption] = []
    is_open = False
    for text in sheet.texts:
        if label := captions.label_of(text.words):
            found.append(Caption(label, text.place))
            is_open = True
        elif is_open := is_open and _goes_on(found[-1].place, text):
            found[-1] = found[-1]._replace(place=hull([found[-1].place, text.place]))
    return found


def _goes_on(caption: Rect, text: Text) -> bool:
    (left, _, right, bottom), (x0, y0, x1, _) = caption, text.place
    return text.is_prose and max(abs(x0 - left), abs(y0 - bottom), x1 - right) < _FLUSH


def _without_backdrops(sheets: Sequence[Sheet]) -> list[Sheet]:
    """A watermark or a slide's background lies under running text, at one place on many pages."""
    counts = collections.Counter(
        place
        for sheet in sheets
        if (prose := [text for text in sheet.texts if text.is_prose])
        for place in set(sheet.pictures)
        if _words_within(place, prose) >= _PLATE_WORDS
    )
    backdrops = {place for place, count in counts.items() if count > 1}
    return [
        sheet._replace(
            pictures=[p for p in sheet.pictures if p not in backdrops], backdrops=backdrops
        )
        for sheet in sheets
    ]


def _words_within(place: Rect, texts: Sequence[Text]) -> int:
    x0, y0, x1, y1 = place
    inside = (t for t in texts if x0 <= t.place[0] < x1 and y0 <= t.place[1] < y1)
    return sum(captions.plain_words(text.words) for text in inside)


def _marks(sheet: Sheet) -> list[Rect]:
    return [mark for mark in (*sheet.pictures, *sheet.marks) if _in_body(mark, sheet.page)]


def _zones(sheet: Sheet) -> list[Zone]:
    pictures = np.array(sheet.pictures).reshape(-1, 4)
    prose = [
        text.place
        for text in sheet.texts
        if text.is_prose and not (_share(text.place, pictures) > _INSIDE).any()
    ]
    return zones(_captions(sheet), prose, _marks(sheet), sheet.page)


def _has_unnamed_figure(naming: Naming, number: int) -> bool:
    """Whether a page has a figure that no caption on it speaks for. Pages count from 0."""
    sheet = naming.sheet
    if naming.rest or any(captions.heads_a_table(text.words) for text in sheet.texts):
        return False
    free = [mark for mark in _marks(sheet) if not naming.claims(mark)]
    share = sum(_share(sheet.page, mark) for mark in free)
    if all(captions.plain_words(text.words) < _WORDS_TO_A_LINE for text in sheet.texts):
        return bool(share >= _BARE_FIGURE_PAGE)
    # A first page's large picture is a cover or a graphical abstract.
    return bool(number and share >= _FIGURE_PAGE)


def _in_body(place: Rect, page: Rect) -> bool:
    size = np.array(page[2:])
    return bool((place[2:] > _MARGIN * size).all() and (place[:2] < (1 - _MARGIN) * size).all())


def _share(place: Rect, zone: Rect | np.ndarray) -> np.ndarray:
    """How much of a place lies in a zone, or in each of several."""
    area = max((place[2] - place[0]) * (place[3] - place[1]), 1e-9)
    return np.asarray(overlaps(np.asarray(zone), place).clip(0).prod(-1) / area)


def _may_precede(first: str, second: str) -> bool:
    """Whether two labels are in order, or belong to different series."""
    (series, *numbers), (other, *others) = (re.split(r"(\d+)", label) for label in (first, second))
    return series != other or int(numbers[0]) <= int(others[0])
