"""The pictures in a Word or PowerPoint file, cropped and turned as its layout says."""

import math
import posixpath
import zipfile
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np

from urn_jax.core import images
from urn_jax.documents import limits
from urn_jax.documents.geometry import CORNERS, Matrix, affine, onto, placed
from urn_jax.documents.pages import Figure, Unreadable

_POINT = 12_700  # English Metric Units
_READABLE = (*images.SUFFIXES, ".gif", ".jfif", ".tmp")
_OLE_SIGNATURE = b"\xd0\xcf\x11\xe0"


def pages(path: Path) -> Iterator[tuple[int | None, list[Figure | Unreadable]]]:
    """Slides are numbered. Word leaves its pages to the viewer, so there each drawing is one."""
    with open(path, "rb") as file:
        if file.read(4) == _OLE_SIGNATURE:
            raise ValueError("the file is encrypted, or in the old .doc or .ppt format")
    if not zipfile.is_zipfile(path):
        raise ValueError("the file is truncated, or is not a Word or PowerPoint file")
    with zipfile.ZipFile(path) as archive:
        unpacked = sum(member.file_size for member in archive.infolist())
        limits.check(unpacked, limits.MAX_UNPACKED_BYTES, "unpacked bytes")
        package = _Package(archive)
        main = package.links("").get("officeDocument", "")
        root, links = package.xml(main), package.links(main)
        if root.find("{*}body") is None:
            slides = [links[_reference(slide)] for slide in root.iterfind("{*}sldIdLst/{*}sldId")]
            limits.check(len(slides), limits.MAX_PAGES, "slides")
            for number, slide in enumerate(slides, 1):
                yield number, package.pieces(package.xml(slide), package.links(slide))
        else:
            for drawing in _drawings(root):
                yield None, package.pieces(drawing, links)


def _name(element: Element) -> str:
    return element.tag.rpartition("}")[2]


def _reference(element: Element) -> str:
    """The relationship through which an element points to another part, if it does."""
    named = {key.rpartition("}")[2]: v for key, v in element.items() if "relationships}" in key}
    return named.get("embed") or named.get("id") or named.get("link") or ""


def _children(element: Element) -> list[Element]:
    """Of alternatives that show the same thing, only the first with a picture."""
    if _name(element) != "AlternateContent":
        return list(element)
    pictured = [
        child
        for child in element
        if any(child.find(f".//{{*}}{name}") is not None for name in ("blip", "imagedata"))
    ]
    return pictured[:1]


def _drawings(element: Element) -> Iterator[Element]:
    if _name(element) in ("drawing", "pict", "object"):
        yield element
    elif _name(element) not in ("del", "moveFrom"):
        for child in _children(element):
            yield from _drawings(child)


def _pair(transform: Element, name: str) -> list[float]:
    child = transform.find(f"{{*}}{name}")
    keys = ("x", "y") if name.lower().endswith("off") else ("cx", "cy")
    return [0.0 if child is None else float(child.get(key, 0)) for key in keys]


def _frame(transform: Element) -> Matrix:
    """From a shape's unit square to its parent: flipped, then rotated about its centre."""
    (x, y), (width, height) = _pair(transform, "off"), _pair(transform, "ext")
    flip_x, flip_y = (-1 if transform.get(k) in ("1", "true") else 1 for k in ("flipH", "flipV"))
    angle = math.radians(float(transform.get("rot", 0)) / 60_000)
    cos, sin = math.cos(angle), math.sin(angle)
    centred = affine(flip_x * width, 0, 0, flip_y * height, 0, 0) @ affine(1, 0, 0, 1, -0.5, -0.5)
    return np.asarray(affine(cos, sin, -sin, cos, x + width / 2, y + height / 2) @ centred)


def _kept(fill: Element) -> Matrix:
    """From the unit square to the part of the picture's own that its crop keeps."""

    def share(text: str) -> float:
        units = {"%": 100, "f": 65_536}
        if text[-1] in units:
            return float(text[:-1]) / units[text[-1]]
        return float(text) / (1 if _name(fill) == "imagedata" else 100_000)

    if _name(fill) == "imagedata":
        texts = [fill.get(f"crop{side}", "0") for side in ("left", "top", "right", "bottom")]
    else:
        crop = fill.find("{*}srcRect")
        texts = ["0" if crop is None else crop.get(side, "0") for side in "ltrb"]
    left, top, right, bottom = map(share, texts)
    return onto((left, top, 1 - right, 1 - bottom))


class _Package:
    """The parts of an open file, with a count of what has been decoded."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive, self._pictures, self._pixels = archive, 0, 0

    def xml(self, part: str) -> Element:
        limits.check(self._archive.getinfo(part).file_size, limits.MAX_XML_BYTES, "bytes of XML")
        return ElementTree.fromstring(self._archive.read(part))

    def links(self, part: str) -> dict[str, str]:
        """The parts that `part` points to, by id and by type. Outside targets are left out."""
        folder, name = posixpath.split(part)
        listing, found = posixpath.join(folder, "_rels", f"{name}.rels"), {}
        for link in self.xml(listing) if listing in self._archive.NameToInfo else ():
            if link.get("TargetMode") != "External":
                target = posixpath.join("/", folder, unquote(link.attrib["Target"]))
                for key in (link.attrib["Id"], posixpath.basename(link.attrib["Type"])):
                    found[key] = posixpath.normpath(target).lstrip("/")
        return found

    def pieces(self, page: Element, links: dict[str, str]) -> list[Figure | Unreadable]:
        found, before = [], self._pixels
        for fill, frame in _fills(page, np.diag([1 / _POINT, 1 / _POINT, 1]), None):
            found.append(self._piece(fill, frame, links))
            limits.check(self._pixels - before, limits.MAX_PAGE_PIXELS, "pixels on one page")
        return [piece for piece in found if piece is not None]

    def _piece(
        self, fill: Element, frame: Matrix | None, links: dict[str, str]
    ) -> Figure | Unreadable | None:
        blip = fill.find("{*}blip")
        part = links.get(_reference(fill if blip is None else blip))
        if part is None:
            return Unreadable("the picture is linked, not stored in the file")
        if not part.lower().endswith(_READABLE):
            kind = posixpath.splitext(part)[1].lstrip(".").upper()
            return Unreadable(f"{kind} pictures are not read; screen a PDF of the document")
        pixels = images.read_image(self._archive.read(part), part)
        self._pictures, self._pixels = self._pictures + 1, self._pixels + pixels.size // 3
        limits.check(self._pictures, limits.MAX_PICTURES, "pictures")
        limits.check(self._pixels, limits.MAX_DOCUMENT_PIXELS, "pixels")
        to_page = np.eye(3) if frame is None else frame
        shown = placed(pixels, to_page @ np.linalg.pinv(_kept(fill)), [to_page @ CORNERS])
        return Figure(shown[0], None if frame is None else shown[1]) if shown else None


def _fills(
    element: Element, to_page: Matrix, frame: Matrix | None
) -> Iterator[tuple[Element, Matrix | None]]:
    """Each picture below `element`, with the frame on the page that it fills, if that is known."""
    if _name(element) in ("blipFill", "imagedata"):
        yield element, frame
        return
    if (group := element.find("{*}grpSpPr/{*}xfrm")) is not None:
        (x, y), (width, height) = _pair(group, "chOff"), _pair(group, "chExt")
        if width and height:
            to_page = to_page @ _frame(group) @ np.linalg.inv(onto((x, y, x + width, y + height)))
    if (shape := element.find("{*}spPr/{*}xfrm")) is not None:
        frame = to_page @ _frame(shape) if all(_pair(shape, "ext")) else None
    for child in _children(element):
        yield from _fills(child, to_page, frame)
