"""The slides of a PowerPoint file."""

import dataclasses
import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from urn_jax.documents import limits
from urn_jax.documents.geometry import Rect, bounds, onto, overlaps
from urn_jax.documents.labels.captions import label_of
from urn_jax.documents.labels.sheets import Sheet, Text, namings
from urn_jax.documents.office import drawings
from urn_jax.documents.office.drawings import IN_POINTS, POINT, Item
from urn_jax.documents.office.package import Package, Part, references, tag
from urn_jax.documents.office.pictures import Pictures
from urn_jax.documents.pages import Page


class Slide(NamedTuple):
    part: Part
    items: list[Item]


def pages(package: Package, presentation: Part, pictures: Pictures) -> Iterator[Page]:
    entries = presentation.root.findall("{*}sldIdLst/{*}sldId")
    limits.check(len(entries), limits.MAX_PAGES, "slides")
    width, height = (extent / POINT for extent in drawings.pair(presentation.root, "sldSz"))
    names = [presentation.links[references(entry)[0]].target for entry in entries]
    slides = [_slide(package, name, (width, height)) for name in names]
    sheets = [_sheet(slide, (0, 0, width, height)) for slide in slides]
    for number, (slide, naming) in enumerate(zip(slides, namings(sheets), strict=True), 1):
        pictures.pass_over_alternatives(slide.part)
        if label := _only_label(package, slide.part):
            naming = dataclasses.replace(naming, rest=label)
        yield naming.applied(pictures.page(number, slide.part, slide.items))


def _sheet(slide: Slide, page: Rect) -> Sheet:
    sheet = Sheet(page, [], [], [])
    for item in slide.items:
        if item.frame is None or item.hidden or tag(item.element) == "pic":
            continue
        place, body = bounds(item.frame), item.element.find("{*}txBody")
        words = "" if body is None else drawings.text_of(body).strip()
        if item.is_picture:
            sheet.pictures.append(place)
        elif letter := drawings.letter_in(item):
            sheet.texts.append(Text(*letter))
        elif words:
            sheet.texts.append(Text(words, place))
        else:
            sheet.marks.append(place)
    return sheet


def _only_label(package: Package, slide: Part) -> str | None:
    """A slide with a single label, on it or else in its notes, is all that figure's."""
    for part in itertools.chain([slide], map(package.part, slide.linked("notesSlide"))):
        texts = (drawings.text_of(body).strip() for body in part.root.iterfind(".//{*}txBody"))
        if labels := {label for words in texts if (label := label_of(words))}:
            return labels.pop() if len(labels) == 1 else None
    return None


def _slide(package: Package, name: str, size: tuple[float, float]) -> Slide:
    part, whole = package.part(name), (0, 0, *size)
    _place_placeholders(package, part)
    items = []
    for section in part.root.iterfind("{*}cSld/*"):
        is_background = tag(section) == "bg" and all(size)
        for item in drawings.items(section, IN_POINTS, onto(whole) if is_background else None):
            shared = None if item.frame is None else overlaps(np.array(bounds(item.frame)), whole)
            is_outside = all(size) and shared is not None and shared.min() < 0
            items.append(item._replace(hidden=item.hidden or bool(is_outside)))
    return Slide(part, items)


def _place_placeholders(package: Package, slide: Part) -> None:
    """Gives each placeholder that was never moved the place that it has in the slide's layout."""
    path = "*/{*}nvPr/{*}ph"
    unplaced = [
        (mark.get("idx", "0"), properties)
        for shape in slide.root.iterfind("{*}cSld/{*}spTree/*")
        if (mark := shape.find(path)) is not None
        and (properties := shape.find("{*}spPr")) is not None
        and drawings.transform(shape) is None
    ]
    for layout in slide.linked("slideLayout") if unplaced else ():
        places = {
            mark.get("idx", "0"): place
            for shape in package.part(layout).root.iterfind("{*}cSld/{*}spTree/*")
            if (mark := shape.find(path)) is not None
            and (place := drawings.transform(shape)) is not None
        }
        for index, properties in unplaced:
            properties.extend([places[index]] if index in places else [])
