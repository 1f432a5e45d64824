"""The slides of a PowerPoint file."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from urn_jax.documents import limits
from urn_jax.documents.geometry import bounds, onto, overlaps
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
    for number, name in enumerate(names, 1):
        slide = _slide(package, name, (width, height))
        pictures.pass_over_alternatives(slide.part)
        yield pictures.page(number, slide.part, slide.items)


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
