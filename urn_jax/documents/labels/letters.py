"""The letters that a figure prints at the top left of its panels."""

import string
from collections.abc import Sequence
from typing import NamedTuple

from urn_jax.documents.geometry import Rect

_SAME_SIZE = 0.12  # One font's letters differ by less, whatever measures them.
_INSET = 14  # A letter may stand this many points inside its panel's corner.
_STRAY = 4  # A lone "P" or "T" is this far past the last letter. A nearer one marks a gap.


class Letter(NamedTuple):
    name: str
    place: Rect

    @property
    def size(self) -> float:
        return self.place[3] - self.place[1]


def series(candidates: Sequence[Letter], pictures: Rect) -> tuple[Letter, ...]:
    """The lone letters that name a figure's panels: A, B, C, each once, in the largest type.

    There are none unless they begin at the top left of `pictures`, the figure's extent.
    """
    for first in sorted((c for c in candidates if c.name in "Aa"), key=lambda c: -c.size):
        alphabet = string.ascii_uppercase if first.name == "A" else string.ascii_lowercase
        alike = [c for c in candidates if abs(c.size / first.size - 1) <= _SAME_SIZE]
        counts = [sum(c.name == name for c in alike) for name in alphabet]
        length = next((i for i, count in enumerate(counts) if count != 1), len(counts))
        found = tuple(c for c in alike if c.name in alphabet[:length])
        if length < 2 or any(counts[length : length + _STRAY]):
            return ()
        left, top = (min(letter.place[axis] for letter in found) for axis in (0, 1))
        return found if left <= pictures[0] + _INSET and top <= pictures[1] + _INSET else ()
    return ()


def letter_at(letters: Sequence[Letter], place: Rect) -> str:
    """The letter of the panel that a place lies in, or "" if it could be another's.

    That is the nearest letter above and to the left, seen from both its corner and its far end.
    """
    x0, y0, x1, y1 = place
    corner = min(x0 + _INSET, (x0 + x1) / 2), min(y0 + _INSET, (y0 + y1) / 2)
    end = max(x1 - _INSET, (x0 + x1) / 2), max(y1 - _INSET, (y0 + y1) / 2)
    name = _nearest(letters, *corner)
    return name if name == _nearest(letters, *end) else ""


def _nearest(letters: Sequence[Letter], x: float, y: float) -> str:
    """Of the letters above and left of a point, the one that is both lowest and furthest right."""
    before = [letter for letter in letters if letter.place[0] <= x and letter.place[1] <= y]
    last = [
        letter
        for letter in before
        if all(
            other.place[axis] <= letter.place[axis] + 1.5 * letter.size
            for other in before
            for axis in (0, 1)
        )
    ]
    return last[0].name if len(last) == 1 else ""
