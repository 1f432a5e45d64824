"""Reads the model-labelled boxes in `benchmarks/labels`."""

import csv
from pathlib import Path
from typing import NamedTuple

from urn_jax.core.boxes import Box

UNSURE = "unsure"
"""Marks a part that could fairly be labelled in several ways. It is neither taught nor scored."""

Boxes = list[tuple[Box, str]]


class Labelled(NamedTuple):
    """A figure's file, in a folder named after its paper, and every panel in it with its kind."""

    path: Path
    boxes: Boxes

    @property
    def paper(self) -> str:
        return self.path.parent.name


def read_labels(figures: Path, labels: Path) -> list[Labelled]:
    """A figure without panels has one row, with no box."""
    boxes: dict[str, Boxes] = {}
    with labels.open(newline="", encoding="utf-8") as file:
        for row in csv.DictReader(file):
            found = boxes.setdefault(row["figure"], [])
            if row["kind"]:
                found.append((Box(*(int(row[key]) for key in Box._fields)), row["kind"]))
    return [Labelled(figures / name, found) for name, found in boxes.items()]
