"""Places, counts and changes in an editor's words."""

import collections
import os
from collections.abc import Sequence
from pathlib import Path

from urn_jax.documents.figures import is_document
from urn_jax.matching.affine import Change
from urn_jax.screening.findings import Location

# Smaller changes are within the error of an alignment, and no eye would see them.
_LEAST_ANGLE, _LEAST_RATIO = 1.5, 0.03

PANEL_NAMES = {
    "blot": "blot",
    "micrograph": "micrograph",
    "photograph": "photograph",
    "flow": "flow plot",
}


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def headline(needing: int, unread: int, files: int) -> str:
    """Of so many files, so many need a look, and so many could not be read."""
    if unread == files and not needing:
        return "No file could be read in full."
    if needing == files == 1:
        return "This file needs a look." + " It could not be read in full." * unread
    verb = "needs" if needing == 1 else "need"
    found = f"{needing} of {counted(files, 'file')} {verb} a look."
    trouble = f" {counted(unread, 'file')} could not be read in full." if unread else ""
    return (found if needing else "No findings in what was checked.") + trouble


def short_names(paths: Sequence[str]) -> dict[str, str]:
    """Each file's name, with as many of its folders as tell it from the others."""
    namesakes = collections.defaultdict(list)
    for path in paths:
        namesakes[Path(path).name].append(path)
    names: dict[str, str] = {}
    for group in namesakes.values():
        parts = [Path(os.path.abspath(path)).parts for path in group]
        depths = range(1, max(map(len, parts)) + 1)
        depth = next((d for d in depths if len({p[-d:] for p in parts}) == len(parts)), 1)
        names |= {path: Path(*p[-depth:]).as_posix() for path, p in zip(group, parts, strict=True)}
    return names


def where(location: Location) -> str:
    """Such as "Figure 4B, page 6". It names no folder, so it can be sent to the authors."""
    path, page, figure, *_, label = location
    if not is_document(path):
        return (label or Path(path).name) + (f", frame {page}" if page and page > 1 else "")
    sheet = f"{'slide' if path.lower().endswith('.pptx') else 'page'} {page}" if page else ""
    if label:
        return f"{label}, {sheet}" if sheet else label
    return ", ".join(filter(None, (sheet, f"picture {figure}" if figure else ""))).capitalize()


def change(done: Change) -> str:
    """How a second picture differs from a first: "mirrored, turned 90° clockwise, …"."""
    half_turn, words = abs(done.angle) > 180 - _LEAST_ANGLE, []
    if done.mirrored:
        words.append("mirrored top to bottom" if half_turn else "mirrored")
    elif half_turn:
        words.append("turned by 180°")
    if abs(done.angle) >= _LEAST_ANGLE and not half_turn:
        words.append(f"turned {abs(done.angle):.0f}° {'anti' * (done.angle > 0)}clockwise")
    if abs(done.scale - 1) >= _LEAST_RATIO:
        words.append(f"{'enlarged' if done.scale > 1 else 'reduced'} to {done.scale:.0%}")
    if done.stretch - 1 >= _LEAST_RATIO:
        words.append(f"stretched by {done.stretch - 1:.0%}")
    if done.inverted:
        words.append("with light and dark exchanged")
    return ", ".join(words) or "at the same size and angle"
