"""Pictures as the page shows them: each with its place, its marks, and the figure around it."""

import collections
import dataclasses
import functools
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from urn_jax.core.boxes import Box
from urn_jax.core.images import Mask, Pixels
from urn_jax.documents.figures import page_picture
from urn_jax.documents.geometry import Rect
from urn_jax.report import shapes, wording
from urn_jax.report.dossier import Dossier
from urn_jax.report.gallery import Gallery, Plate
from urn_jax.screening.findings import Location
from urn_jax.screening.pages import SplitFigure

# Bytes for the stored pixels of panels with no finding. A browser reads a page of 100 papers in
# about a second, and the report on one paper can still be mailed.
_ALLOWANCE, _MOST_FOR_ONE, _LEAST_FOR_ONE = 64 * 2**20, 16 * 2**20, 2**18
# The longer side of a figure's preview: in a run of few inputs, of many, and for one with no panel.
_FEW, _LARGE, _MEDIUM, _SMALL = 20, 1500, 900, 700
# A page is rendered finely enough to read a figure's labels, and shown whole only to find it by.
_RENDERED_SIDE, _PAGE_SIDE = 1800, 900
# In points: the room for labels around a stored picture, and the least that is shown of a page.
_LABELS, _LEAST_WINDOW = 24, (260, 190)
# For one finding in one input. A picture can have dozens of copies.
_MOST_SURROUNDINGS = 6
# Told apart with any kind of colour vision.
_COLOURS = ((230, 97, 0), (0, 114, 178))

_Key = tuple[str, int | None, Box | None]
"""A location's path, figure and box."""

PREVIEW, REDUCED = "a compressed preview", "a reduced copy"


@dataclasses.dataclass(frozen=True)
class Depiction:
    """What the page's script needs to show one picture. `scripts/types.d.ts` has the same fields.

    Attributes:
        picture: Its key in the gallery, where it may be only the `crop` of a larger one.
        where: Its place in `file`, which is input number `input`, or None if it is an indexed one.
        caveat: Says so if these are not the stored pixels.
        folder: Of an indexed file, whose name alone may not find it.
        outline: An SVG path in the unit square, around what `marked` names.
        layers: Translucent pictures to lay over it, by name.
    """

    picture: str
    width: int
    height: int
    where: str
    file: str
    input: int | None
    caveat: str = ""
    folder: str = ""
    crop: Sequence[float] | None = None
    outline: str = ""
    marked: str = ""
    layers: Mapping[str, str] = dataclasses.field(default_factory=dict)


class _Preview(NamedTuple):
    """A preview of a figure or page, the original's size, and a figure's place on its page."""

    plate: Plate
    width: int
    height: int
    place: Rect | None = None


class Depictions:
    """Makes the depictions of one report. It remembers each figure for findings that come later."""

    def __init__(self, gallery: Gallery, dossiers: Mapping[str, Dossier], expected: int) -> None:
        self._gallery, self._dossiers = gallery, dossiers
        self._side = _LARGE if expected <= _FEW else _MEDIUM
        self._allowance = np.clip(_ALLOWANCE / max(expected, 1), _LEAST_FOR_ONE, _MOST_FOR_ONE)
        self._spent: dict[str, int] = {}
        self._figures: dict[tuple[str, int | None], _Preview] = {}
        self._panels: dict[_Key, Plate] = {}
        self._shown: dict[_Key, tuple[Location, Pixels | None]] = {}
        self._page = functools.lru_cache(_MOST_SURROUNDINGS)(self._render_page)

    def add_figure(self, figure: SplitFigure) -> None:
        """Keeps a preview, and each panel's own pixels while the input's allowance lasts."""
        side = self._side if figure.panels else _SMALL
        shown = figure.source.as_shown(Box.around(figure.pixels))
        sheet = self._sheet(shown, side)._replace(place=figure.source.place)
        self._figures[figure.path, figure.number] = sheet
        for panel in figure.panels:
            # Half is saved for blots, whose faint background a preview loses.
            limit = self._allowance if panel.kind == "blot" else self._allowance / 2
            if (spent := self._spent.get(figure.path, 0)) < limit:
                before, key = self._gallery.size, (figure.path, figure.number, panel.box)
                self._panels[key] = self._gallery.lossless(panel.box.of(figure.pixels))
                self._spent[figure.path] = spent + self._gallery.size - before

    def figure(self, location: Location) -> Depiction:
        """The whole of a figure that was added."""
        return self._depiction(
            location, self._figures[location.path, location.figure].plate, PREVIEW
        )

    def panel(self, location: Location, mask: Mask | None = None, marked: str = "") -> Depiction:
        """A panel of a figure that was added."""
        assert location.box
        if plate := self._panels.get((location.path, location.figure, location.box)):
            return _outlined(self._stored(location, plate), mask, marked)
        plate, width, height, _ = self._figures[location.path, location.figure]
        crop = x0, y0, x1, y1 = shapes.shares(location.box, width, height)
        size = max(round((x1 - x0) * plate.width), 1), max(round((y1 - y0) * plate.height), 1)
        depiction = self._depiction(location, Plate(plate.key, *size), PREVIEW)
        return _outlined(dataclasses.replace(depiction, crop=crop), mask, marked)

    def evidence(
        self,
        location: Location,
        pixels: Pixels,
        mask: Mask | None = None,
        marked: str = "",
        *,
        layers: Mapping[str, np.ndarray] | None = None,
        is_copy: bool = False,
        whole: Pixels | None = None,
    ) -> Depiction:
        """A picture in a finding, without loss. `surroundings` will show where it is.

        Args:
            mask: Is outlined, as what `marked` names. It can have any resolution.
            layers: Up to two maps from 0 to 1, by name, which the viewer can lay over it.
            is_copy: Whether `pixels` are a working copy. The panel's own are then preferred.
            whole: What the location's box lies in, if that is not the figure as it was added.
        """
        kept = self._panels.get((location.path, location.figure, location.box)) if is_copy else None
        depiction = self._stored(location, kept or self._gallery.lossless(pixels))
        if is_copy and not kept:
            depiction = dataclasses.replace(depiction, caveat=depiction.caveat or "a working copy")
        tints = {
            name: self._gallery.lossless(_tinted(opacity, colour)).key
            for (name, opacity), colour in zip((layers or {}).items(), _COLOURS, strict=False)
        }
        self._shown[location.path, location.figure, location.box] = location, whole
        return _outlined(dataclasses.replace(depiction, layers=tints), mask, marked)

    def surroundings(self) -> tuple[list[Depiction], list[Depiction]]:
        """The figures and the pages around all `evidence` since the last call, each once."""
        figures, pages = dict[tuple[str, str], Depiction](), dict[tuple[str, str], Depiction]()
        counts = collections.Counter[str]()
        for location, whole in self._shown.values():
            figure = self._figures.get((location.path, location.figure))
            counts[location.path] += 1
            if not (figure and location.box) or counts[location.path] > _MOST_SURROUNDINGS:
                continue
            if figure.place and location.page_box and (page := self._page(*location[:2])):
                pixels, scale = page
                box = Box(*(round(scale * edge) for edge in location.page_box))
                window = _window(figure.place, location.page_box, scale) & Box.around(pixels)
                if not window.area:
                    continue
                inside = box.within(Box(-window.x0, -window.y0, 0, 0))
                self._add_box(figures, location, self._sheet(window.of(pixels), _MEDIUM), inside)
                self._add_box(pages, location, self._sheet(pixels, _PAGE_SIDE), box)
            else:
                sheet = figure if whole is None else self._sheet(whole, self._side)
                if location.box.area < sheet.width * sheet.height:
                    self._add_box(figures, location, sheet, location.box)
        self._shown.clear()
        return list(figures.values()), list(pages.values())

    def _add_box(
        self, found: dict[tuple[str, str], Depiction], location: Location, sheet: _Preview, box: Box
    ) -> None:
        key = location.path, sheet.plate.key
        depiction = found.get(key) or self._depiction(location, sheet.plate, PREVIEW)
        outline = depiction.outline + shapes.rectangle(
            shapes.shares(box, sheet.width, sheet.height)
        )
        found[key] = dataclasses.replace(depiction, outline=outline, marked="the panel")

    def _render_page(self, path: str, number: int | None) -> tuple[Pixels, float] | None:
        return page_picture(self._dossiers[path].file, number, _RENDERED_SIDE)

    def _sheet(self, pixels: Pixels, side: int) -> _Preview:
        return _Preview(self._gallery.preview(pixels, side), pixels.shape[1], pixels.shape[0])

    def _stored(self, location: Location, plate: Plate) -> Depiction:
        reduced = location.box and plate.width < location.box.width
        return self._depiction(location, plate, REDUCED if reduced else "")

    def _depiction(self, location: Location, plate: Plate, caveat: str) -> Depiction:
        path, where = Path(location.path), wording.where(location)
        if dossier := self._dossiers.get(location.path):
            return Depiction(*plate, where, dossier.name, dossier.number, caveat)
        return Depiction(*plate, where, path.name, None, caveat, str(path.parent))


def _window(figure: Rect, panel: Sequence[float], scale: float) -> Box:
    """The pixels of a page around a panel. Many files store each panel apart from its labels."""
    places = np.reshape([*figure, *panel], (4, 2))
    start, stop = places.min(0) - _LABELS, places.max(0) + _LABELS
    lacking = np.maximum(_LEAST_WINDOW - (stop - start), 0) / 2
    return Box(*(round(scale * edge) for edge in (*(start - lacking), *(stop + lacking))))


def _outlined(depiction: Depiction, mask: Mask | None, marked: str) -> Depiction:
    if mask is None or not mask.any():
        return depiction
    return dataclasses.replace(depiction, outline=shapes.outline(mask), marked=marked)


def _tinted(opacity: np.ndarray, colour: Sequence[int]) -> np.ndarray:
    """One colour, as opaque at each pixel as `opacity` says, in steps that compress well."""
    alpha = (np.clip(opacity, 0, 1) * 31).astype(np.uint8) * 8
    return np.dstack([np.full((*alpha.shape, 3), colour, np.uint8), alpha])
