"""The pictures and shapes of Office's drawing language, and where each lies."""

import math
from collections.abc import Iterator, Mapping
from typing import NamedTuple
from xml.etree.ElementTree import Element

import numpy as np

from urn_jax.documents.geometry import Matrix, affine, bounds, onto
from urn_jax.documents.labels.captions import letter_of
from urn_jax.documents.labels.letters import Letter
from urn_jax.documents.office.package import attribute, children, tag

POINT = 12_700  # In English Metric Units, Office's measure of length.
IN_POINTS = np.diag([1 / POINT, 1 / POINT, 1])

_DEGREE = 60_000
_USUAL_TYPE = 18  # In points, for text that gives no size.
_FIXED_TEXT = {"del": "", "moveFrom": "", "pPr": "", "br": "\n", "tab": " ", "noBreakHyphen": "-"}
_PICTURE_FILLS = ("blipFill", "imagedata")
_SHAPES = ("sp", "cxnSp", "wsp", "pic", "graphicFrame")


class Item(NamedTuple):
    """A picture's fill, or a shape.

    Attributes:
        frame: From its unit square to the page, if that is known.
        in_line: Whether it is set like a letter in a line of text, and so is no strip of another.
    """

    element: Element
    frame: Matrix | None
    hidden: bool
    in_line: bool = False

    @property
    def is_picture(self) -> bool:
        return tag(self.element) in _PICTURE_FILLS


def items(
    element: Element, to_page: Matrix, frame: Matrix | None = None, hidden: bool = False
) -> Iterator[Item]:
    """What `element` draws, in painting order. A Word text box's own content is left out."""
    hidden |= _is_hidden(element)
    if tag(element) in _PICTURE_FILLS:
        yield Item(element, frame, hidden)
        return
    if (group := element.find("{*}grpSpPr/{*}xfrm")) is not None:
        (x, y), (width, height) = pair(group, "chOff"), pair(group, "chExt")
        # A group of upright lines has no width, and leaves that direction unscaled.
        inner = onto((x, y, x + (width or 1), y + (height or 1)))
        to_page = to_page @ _frame(group) @ np.linalg.inv(inner) if width or height else to_page
    if tag(element) in _SHAPES and (own := transform(element)) is not None:
        frame = to_page @ _frame(own) if any(pair(own, "ext")) else None
    if tag(element) == "tbl":
        frame = None  # A picture in a table fills one cell, not the table's frame.
    for child in children(element):
        if tag(child) != "txbxContent":
            yield from items(child, to_page, frame, hidden)
    if tag(element) in _SHAPES:
        yield Item(element, frame, hidden)


def _is_hidden(element: Element) -> bool:
    """The mark is on a child of a shape, or in PowerPoint on the first child of its first child."""
    marks = [*element, *(element[0][:1] if len(element) and tag(element[0])[:2] == "nv" else ())]
    return any(tag(m) in ("cNvPr", "docPr") and m.get("hidden") in ("1", "true") for m in marks)


def transform(shape: Element) -> Element | None:
    """The element that gives a shape's or a group's own place."""
    paths = ("{*}spPr/{*}xfrm", "{*}grpSpPr/{*}xfrm", "{*}xfrm")
    return next((found for path in paths if (found := shape.find(path)) is not None), None)


def pair(parent: Element, name: str) -> list[float]:
    """An offset or an extent."""
    child = parent.find(f"{{*}}{name}")
    keys = ("x", "y") if name.lower().endswith("off") else ("cx", "cy")
    return [0.0 if child is None else float(child.get(key, 0)) for key in keys]


def _frame(xfrm: Element) -> Matrix:
    """From a shape's unit square to its parent: flipped, then rotated about its centre."""
    (x, y), (width, height) = pair(xfrm, "off"), pair(xfrm, "ext")
    flip_x, flip_y = (-1 if xfrm.get(key) in ("1", "true") else 1 for key in ("flipH", "flipV"))
    angle = math.radians(float(xfrm.get("rot", 0)) / _DEGREE)
    cos, sin = math.cos(angle), math.sin(angle)
    sized = affine(flip_x * (width or 1), 0, 0, flip_y * (height or 1), 0, 0)
    turned = affine(cos, sin, -sin, cos, x + width / 2, y + height / 2)
    return np.asarray(turned @ sized @ affine(1, 0, 0, 1, -0.5, -0.5))


def share(text: str, whole: int = 100_000) -> float:
    """A fraction as Office writes one: in parts of `whole`, as "50%", or in VML as "32768f"."""
    units = {"%": 100, "f": 65_536}
    return float(text[:-1]) / units[text[-1]] if text[-1] in units else float(text) / whole


def kept(fill: Element) -> Matrix:
    """From the unit square to the part of the picture's own that its crop keeps."""
    if tag(fill) == "imagedata":
        sides = [share(fill.get(f"crop{s}", "0"), 1) for s in ("left", "top", "right", "bottom")]
    else:
        crop = fill.find("{*}srcRect")
        sides = [0.0 if crop is None else share(crop.get(side, "0")) for side in "ltrb"]
    left, top, right, bottom = sides
    return onto((left, top, 1 - right, 1 - bottom))


def text_of(element: Element, stand_ins: Mapping[str, str] | None = None) -> str:
    """The text that an element shows, with a line for each paragraph.

    Args:
        stand_ins: The text that takes the place of elements with these tags.
    """
    if (text := (stand_ins or {}).get(tag(element), _FIXED_TEXT.get(tag(element)))) is not None:
        return text
    if tag(element) == "t":
        return element.text or ""
    return "".join(text_of(child, stand_ins) for child in children(element)) + "\n" * (
        tag(element) == "p"
    )


def letter_in(item: Item) -> Letter | None:
    """The lone letter in a text box. The box may be of any size, but its text is in the corner."""
    if item.frame is None or item.hidden or not (name := letter_of(text_of(item.element))):
        return None
    # PowerPoint gives the size in hundredths of a point, and Word in halves.
    hundredths = attribute(item.element.find(".//{*}rPr[@sz]"), "sz", "0")
    halves = attribute(item.element.find(".//{*}rPr/{*}sz"), "val", "0")
    size = float(hundredths) / 100 or float(halves) / 2 or _USUAL_TYPE
    left, top, _, _ = bounds(item.frame)
    return Letter(name, (left, top, left + size, top + size))
