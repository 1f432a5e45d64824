"""Pairs pictures with captions by their order alone."""

import itertools
import re
import string
from collections.abc import Sequence

Entry = int | str | None
"""A picture's number, a caption's label, or None for other matter that stands between them."""


def paired(entries: Sequence[Entry], *, runs: bool = False, reach: int = 0) -> dict[int, str]:
    """The label of each picture whose caption is beyond doubt.

    That is so if a list of captions is as long as a separate series of pictures, or if captions
    and pictures pair off with their neighbours and none is left over.

    Args:
        runs: Whether pictures in a row make one figure.
        reach: How many other entries may lie within a pair, if the whole document pairs off.
    """
    entries = _without_repeats(entries)
    if found := _listed_apart([entry for entry in entries if entry is not None]):
        return found
    groups: list[tuple[str, list]] = []
    for kind, members in itertools.groupby(entries, _kind):
        row = list(members)
        groups += [(kind, row)] if runs and kind == "P" else [(kind, [entry]) for entry in row]
    kinds, between = "".join(kind for kind, _ in groups), f"-{{0,{reach}}}"
    whole = re.fullmatch(f"-*(?:(?:P{between}C-*)+|(?:C{between}P-*)+)", kinds)
    for stretch in [whole] if whole else re.finditer("(?<![PC])(?:PC|CP)+(?![PC])", kinds):
        named = [group for group in groups[stretch.start() : stretch.end()] if group[0] != "-"]
        for pair in zip(named[::2], named[1::2], strict=True):
            found |= dict.fromkeys(dict(pair)["P"], dict(pair)["C"][0])
    return found


def _kind(entry: Entry) -> str:
    return "-" if entry is None else "C" if isinstance(entry, str) else "P"


def _without_repeats(entries: Sequence[Entry]) -> list[Entry]:
    """A figure may have a heading above it, a caption below, and another in a list of legends."""
    kinds = "-" + "".join(map(_kind, entries)) + "-"
    beside = ["P" in kinds[i : i + 3] for i in range(len(entries))]
    placed = {entry for entry, is_beside in zip(entries, beside, strict=True) if is_beside}
    kept: list[Entry] = []
    last = None
    for entry, is_beside in zip(entries, beside, strict=True):
        if not isinstance(entry, str):
            kept.append(entry)
        elif (entry == last and _kind(kept[-1]) == "P") or (entry in placed and not is_beside):
            kept.append(None)
        elif entry != last or kept[-1] is None:
            kept.append(last := entry)
    return kept


def _listed_apart(entries: Sequence[int | str]) -> dict[int, str]:
    """Legends of supplementary figures may be in the list while their pictures are not."""
    pictures = [entry for entry in entries if isinstance(entry, int)]
    labels = list(dict.fromkeys(entry for entry in entries if isinstance(entry, str)))
    main = [label for label in labels if re.fullmatch(r"Figure \d+", label)]
    if re.fullmatch("C{2,}P{2,}|P{2,}C{2,}", "".join(map(_kind, entries))):
        for listed in (labels, main):
            if len(listed) == len(pictures) and _is_complete(listed):
                return dict(zip(pictures, listed, strict=True))
    return {}


def _is_complete(labels: Sequence[str]) -> bool:
    """Whether each series counts 1, 2, 3, …. A missed legend would shift all those after it."""
    series = itertools.groupby(labels, lambda label: label.rstrip(string.digits))
    return all(
        label == f"{name}{number}"
        for name, members in series
        for number, label in enumerate(members, 1)
    )
