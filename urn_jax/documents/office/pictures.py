"""Decodes the pictures of a Word or PowerPoint file, and keeps account of those that it met."""

import dataclasses
import functools
import posixpath
import zipfile
import zlib
from collections.abc import Iterator, Sequence

import numpy as np

from urn_jax.core import images
from urn_jax.core.errors import InputError
from urn_jax.documents import limits, overlays
from urn_jax.documents.assembly import join_strips
from urn_jax.documents.geometry import CORNERS, bounds, placed
from urn_jax.documents.office import drawings, shapes
from urn_jax.documents.office.drawings import Item
from urn_jax.documents.office.package import Package, Part, references, tag
from urn_jax.documents.office.showing import overlaid
from urn_jax.documents.pages import Figure, Page, Unreadable

_VECTOR_FORMATS = (".emf", ".wmf", ".emz", ".wmz", ".svg", ".eps", ".pdf", ".pct", ".pict")
_HIDDEN = overlays.NOT_SHOWN.format("it is hidden, cropped away or off the slide")
_EMBEDDED = ("oleObject", "package", "aFChunk", "video", "media")
# What a part is to its reader, by a word in its name.
_HOMES = {
    "slidemaster": "a slide master",
    "slidelayout": "a slide layout",
    "notes": "the notes",
    "comment": "a comment",
    "diagram": "a SmartArt diagram",
    "chart": "a chart",
    "numbering": "a list's bullets",
    "theme": "the theme",
}


class Pictures:
    """Turns what the pages of one file draw into `Page`s."""

    def __init__(self, package: Package) -> None:
        self._package, self._tally, self._met = package, limits.Tally(), set[str]()
        themes = [name for name in package.members if name.endswith("theme/theme1.xml")]
        entries = package.part(themes[0]).root.iterfind(".//{*}clrScheme/*") if themes else ()
        self._theme = {tag(entry): colour for entry in entries for colour in entry}

    def page(self, number: int | None, part: Part, items: Sequence[Item]) -> Page:
        self._tally.turn_page()
        pieces, unreadable, drawn = {}, [], {}
        for turn, item in enumerate(items):
            if not item.is_picture:
                if shape := shapes.shape_of(item, self._theme):
                    drawn[turn] = shape
            elif isinstance(piece := self._piece(item, part), Figure):
                pieces[turn] = dataclasses.replace(piece, turns=(turn,))
            else:
                place = bounds(item.frame) if number and item.frame is not None else None
                unreadable.append(Unreadable(piece, place))

        @functools.cache
        def layer(turn: int) -> np.ndarray:
            over_black = self._piece(items[turn], part, background=0)
            assert isinstance(over_black, Figure)
            return np.dstack(
                [over_black.pixels, overlays.opacity(over_black.pixels, pieces[turn].pixels)]
            )

        figures = join_strips([piece for turn, piece in pieces.items() if not items[turn].in_line])
        figures += [piece for turn, piece in pieces.items() if items[turn].in_line]
        figures.sort(key=lambda figure: min(figure.turns))
        return Page(number, overlaid(figures, drawn, pieces, layer), unreadable)

    def pass_over_alternatives(self, part: Part) -> None:
        """Counts as met the other forms of a picture, such as its SVG or an older fallback."""
        for holder in part.root.iter():
            if tag(holder) in ("blip", "AlternateContent"):
                others = holder.iterfind("*//*" if tag(holder) == "blip" else "{*}Fallback//*")
                names = (part.links.get(key) for other in others for key in references(other))
                self._met |= {link.target for link in names if link and link.kind != "oleObject"}

    def never_met(self) -> Iterator[Unreadable]:
        """The pictures and embedded files that the package holds and no page drew."""
        homes: dict[str, str] = {}
        for name in sorted(self._package.members):
            for kind, target in self._package.links(name).values():
                # A chart's workbook holds its numbers, and no picture.
                if kind == "image" or (kind in _EMBEDDED and "chart" not in name):
                    homes.setdefault(target, name)
                else:
                    self._met.add(target)
        stored = (name for name in self._package.members if "/media/" in name and name[-1] != "/")
        for name in sorted({*stored, *homes} - self._met):
            home = next(
                (text for word, text in _HOMES.items() if word in homes.get(name, "")), None
            )
            if "/media/" not in name:
                yield Unreadable(f"the embedded file {name} is not read; screen it on its own")
            elif home:
                yield Unreadable(f"the picture {name} belongs to {home}, and is not screened")
            else:
                yield Unreadable(overlays.NOT_SHOWN.format(f"{name} is deleted or unused"))

    def _piece(self, item: Item, part: Part, background: int = 255) -> Figure | str:
        """The picture as it is cropped and turned, or the reason why it is not screened."""
        blip = item.element.find("{*}blip")
        keys = references(item.element if blip is None else blip)
        if not (names := [part.links[key].target for key in keys if key in part.links]):
            return "the picture is linked, not stored in the file"
        self._met.add(name := names[0])
        if item.hidden:
            return _HIDDEN
        if name.endswith(_VECTOR_FORMATS):
            kind = posixpath.splitext(name)[1][1:].upper()
            return f"{kind} pictures are not read; screen a PDF of the document"
        try:
            pixels = next(images.read_frames(self._package.read(name), name, background=background))
        except InputError as error:
            return f"the stored picture cannot be decoded: {error}"
        except (KeyError, zipfile.BadZipFile, zlib.error):
            return f"the stored picture {name} is missing or damaged"
        if background:
            self._tally.add(*pixels.shape[1::-1])
        to_page = np.eye(3) if item.frame is None else item.frame
        whole = to_page @ np.linalg.pinv(drawings.kept(item.element))
        if (shown := placed(pixels, whole, [to_page @ CORNERS])) is None:
            return _HIDDEN
        return Figure(shown[0], None if item.frame is None else shown[1])
