"""Labels for a document that is a flow of paragraphs, as a Word file is."""

import itertools
import string
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from urn_jax.documents.labels import captions, pairing

_LETTERING_WORDS = 3  # A line with fewer plain words, and no full stop, may be part of a figure.
_LEGEND_PARAGRAPHS = 2  # A legend may go on for this many paragraphs before its picture comes.


class Block(NamedTuple):
    """A paragraph: the number of its pictures, and the text before and after the first drawing."""

    before: str
    pictures: int
    after: str


def labels(blocks: Sequence[Block]) -> dict[int, str]:
    """For the number of each paragraph with pictures, their label, if it is beyond doubt."""
    entries = [entry for number, block in enumerate(blocks) for entry in _entries(number, block)]
    found = pairing.paired(entries, runs=True, reach=_LEGEND_PARAGRAPHS)
    for label, members in itertools.groupby(sorted(found), found.get):
        numbers = list(members)
        if label and label[-1].isdigit() and all(blocks[n].pictures == 1 for n in numbers):
            for number, letter in _letters(blocks, numbers[0], numbers[-1]).items():
                found[number] += letter
    return found


def _entries(number: int, block: Block) -> Iterator[pairing.Entry]:
    for part in (block.before, number if block.pictures else "", block.after):
        if isinstance(part, int):
            yield part
        elif label := captions.label_of(part):
            yield label
        elif captions.heads_a_table(part) or _is_sentence(part):
            yield None


def _is_sentence(text: str) -> bool:
    words = captions.plain_words(text)
    return words >= _LETTERING_WORDS or (words > 0 and text.endswith((".", ":")))


def _letters(blocks: Sequence[Block], first: int, last: int) -> dict[int, str]:
    """Where the pictures of one figure take turns with "A", "B", "C", all above or all below."""
    entries: list[pairing.Entry] = []
    for number in range(max(first - 1, 0), min(last + 2, len(blocks))):
        before, pictures, after = blocks[number]
        parts = captions.letter_of(before), number if pictures else None, captions.letter_of(after)
        entries += [part for part in parts if part is not None]
    found = pairing.paired(entries)
    in_order = "".join(found.values()).lower() == string.ascii_lowercase[: len(found)]
    is_whole = all(
        isinstance(n, str) or (n in found and first <= n <= last) for n in entries if n is not None
    )
    return found if len(found) > 1 and in_order and is_whole else {}
