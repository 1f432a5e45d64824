"""The parts inside a Word or PowerPoint file, and the links between them."""

import contextlib
import posixpath
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from urn_jax.documents import limits

_OLE_SIGNATURE = b"\xd0\xcf\x11\xe0"


class Link(NamedTuple):
    """`kind` is the last word of the relationship's type, such as "image" or "footnotes"."""

    kind: str
    target: str


class Part(NamedTuple):
    """A part's XML, and its links to other parts by their ids."""

    root: Element
    links: dict[str, Link]

    def linked(self, *kinds: str) -> list[str]:
        return [link.target for link in self.links.values() if link.kind in kinds]


class Package:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        # Part names are the same in any letter case.
        self.members = {member.filename.lower(): member for member in archive.infolist()}

    def read(self, name: str) -> bytes:
        return self._archive.read(self.members[name])

    def part(self, name: str) -> Part:
        return Part(self._xml(name), self.links(name))

    def main(self) -> Part:
        """The Word document's body, or the presentation."""
        return self.part(dict(self.links("").values())["officeDocument"])

    def links(self, name: str) -> dict[str, Link]:
        """Links to anything outside the file are left out."""
        folder, base = posixpath.split(name)
        listing, found = posixpath.join(folder, "_rels", f"{base}.rels"), {}
        for link in self._xml(listing) if listing in self.members else ():
            if link.get("TargetMode") != "External":
                target = posixpath.join("/", folder, unquote(link.attrib["Target"]))
                kind = posixpath.basename(link.attrib["Type"])
                found[link.attrib["Id"]] = Link(kind, posixpath.normpath(target)[1:].lower())
        return found

    def _xml(self, name: str) -> Element:
        limits.check(self.members[name].file_size, limits.MAX_XML_BYTES, "bytes of XML")
        return ElementTree.fromstring(self.read(name))


@contextlib.contextmanager
def opened(path: Path) -> Iterator[Package]:
    with open(path, "rb") as file:
        if file.read(4) == _OLE_SIGNATURE:
            raise ValueError("the file is encrypted, or in the old .doc or .ppt format")
    if not zipfile.is_zipfile(path):
        raise ValueError("the file is truncated, or is not a Word or PowerPoint file")
    with zipfile.ZipFile(path) as archive:
        unpacked = sum(member.file_size for member in archive.infolist())
        limits.check(unpacked, limits.MAX_UNPACKED_BYTES, "unpacked bytes")
        yield Package(archive)


def tag(element: Element) -> str:
    """An element's name without its namespace, which differs between Office's dialects."""
    return element.tag.rpartition("}")[2]


def attribute(element: Element | None, name: str, default: str = "") -> str:
    """An attribute in any namespace, of an element that may be missing."""
    items = () if element is None else element.items()
    return next((value for key, value in items if key.rpartition("}")[2] == name), default)


def references(element: Element) -> list[str]:
    """The ids of the links that an element names. That of a stored picture comes first."""
    named = {key.rpartition("}")[2]: v for key, v in element.items() if "relationships}" in key}
    return [named[key] for key in sorted(named, key="embed".__ne__)]


def children(element: Element) -> list[Element]:
    """Of alternatives that show the same thing, only one: the first with a picture, if any has."""
    if tag(element) != "AlternateContent":
        return list(element)
    pictured = [
        child
        for child in element
        if any(child.find(f".//{{*}}{name}") is not None for name in ("blip", "imagedata"))
    ]
    return (pictured or list(element))[:1]
