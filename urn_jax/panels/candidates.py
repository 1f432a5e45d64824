"""From the network's maps to boxes that may be panels, and the choice among them."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from urn_jax.core.boxes import Box
from urn_jax.core.images import Pixels
from urn_jax.panels.canvas import CORE_STRIDE, KIND_STRIDE, KINDS, Maps, margin_of_core
from urn_jax.panels.cores import find_cores
from urn_jax.panels.edges import snapped

MIN_SIDE, MIN_AREA = 5, 200
"""On the canvas. The network was taught nothing smaller."""

REACH = 2.5
"""How far the network's sides can be from the true ones, on the canvas."""

# The least mean probability of a panel's core, and the least if its kind has odds over `_CLEAR`.
_SURE, _SURE_IF_CLEAR, _CLEAR = 0.7, 0.6, 0.85
# Few blots are in colour. One whose channels differ by so many levels on average needs these odds.
_COLOURED, _BLOT_IF_COLOURED = 20, 0.7
# The greatest probability that a panel is none. A flat rectangle is mostly a bar or a chart's
# background, and only sometimes a blank blot or a dark field.
_DOUBT, _DOUBT_IF_FLAT = 0.5, {"blot": 0.03, "micrograph": 0.3}
# In grey levels, the deviation along its rows or columns under which a part is flat.
_FLAT = 1.0
# Panels are a series if their sizes differ by under this share, and lie within so many sizes.
_ALIKE, _NEAR = 0.08, 2.6
# How much of a panel's odds comes from its series.
_SHARED = 0.7


class Candidate(NamedTuple):
    """`sure` is the mean probability of its core, and `odds` that of each kind and of none."""

    box: Box
    sure: float
    odds: np.ndarray

    @property
    def kind(self) -> str:
        return KINDS[self.odds[:-1].argmax()]


def candidates(figure: Pixels, maps: Maps, scale: float) -> Iterator[Candidate]:
    """Each core, grown by its margin and snapped. The maps are of the figure at `scale`."""
    ratio = KIND_STRIDE // CORE_STRIDE
    kinds = maps.kinds.repeat(ratio, 0).repeat(ratio, 1)
    for cells, core in find_cores(maps.core):
        core = core * CORE_STRIDE
        guess = core + margin_of_core(min(core[2:] - core[:2])) * np.array([-1, -1, 1, 1])
        sides = guess[2:] - guess[:2]
        if sides.min() >= MIN_SIDE and sides.prod() >= MIN_AREA:
            box = snapped(figure, guess / scale, REACH / scale)
            # The first and last rows lie only partly in the core, and a thin strip has few others.
            rows = np.sort(cells.of(maps.core).mean(1))
            sure = float(rows[min(2, len(rows) - 1) :].mean())
            yield Candidate(box, sure, cells.of(kinds).mean((0, 1)))


def pooled(found: list[Candidate]) -> list[Candidate]:
    """Neighbours of one size are nearly always of one kind, so each shares the others' odds."""
    boxes = np.array([candidate.box for candidate in found]).reshape(-1, 4)
    corners, sizes = boxes[:, :2], boxes[:, 2:] - boxes[:, :2]
    series = (np.abs(sizes - sizes[:, None]) < _ALIKE * sizes).all(-1)
    series &= (np.abs(corners - corners[:, None]) < _NEAR * sizes).all(-1)
    own = np.array([candidate.odds for candidate in found]).reshape(-1, len(KINDS) + 1)
    mixed = (1 - _SHARED) * own + _SHARED * series @ own / series.sum(1, keepdims=True)
    return [candidate._replace(odds=odds) for candidate, odds in zip(found, mixed, strict=True)]


def is_flat(pixels: Pixels) -> bool:
    """Whether a part is of one colour or evenly shaded, away from its sides."""
    inside = Box.around(pixels).grown(-(pixels.shape[1] // 8), -(len(pixels) // 8)).of(pixels)
    sample = np.ascontiguousarray(inside[:: 1 + len(inside) // 64, :: 1 + inside.shape[1] // 64])
    grey = cv2.cvtColor(sample, cv2.COLOR_RGB2GRAY)
    return bool(min(grey.std(axis).max() for axis in (0, 1)) < _FLAT)


def final_kind(figure: Pixels, candidate: Candidate) -> str:
    """Its likeliest kind. A doubtful blot in colour, such as a false-colour image of a mouse,
    takes its next likeliest."""
    if candidate.kind == "blot" and candidate.odds[:-1].max() < _BLOT_IF_COLOURED:
        spread = np.ptp(candidate.box.of(figure)[::4, ::4], axis=-1)
        if spread.mean() > _COLOURED:
            return KINDS[np.argsort(candidate.odds[:-1])[-2]]
    return candidate.kind


def chosen(figure: Pixels, found: list[Candidate]) -> list[Candidate]:
    """The likely ones, but for any that lies in a greater one: an inset is part of its panel."""
    kept: list[Candidate] = []
    for new in sorted(found, key=lambda candidate: -candidate.box.area):
        doubt = _DOUBT_IF_FLAT.get(new.kind, 0) if is_flat(new.box.of(figure)) else _DOUBT
        is_apart = all((new.box & old.box).area < new.box.area / 4 for old in kept)
        least = _SURE_IF_CLEAR if new.odds[:-1].max() > _CLEAR else _SURE
        if new.sure > least and new.odds[-1] < doubt and is_apart:
            kept.append(new)
    return kept
