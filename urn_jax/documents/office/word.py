"""The paragraphs of a Word file. It leaves its pages to the viewer, so they have no numbers."""

from collections.abc import Iterator
from typing import NamedTuple
from xml.etree.ElementTree import Element

from urn_jax.documents.office import word_layout
from urn_jax.documents.office.drawings import Item
from urn_jax.documents.office.package import Package, Part, attribute, children, tag
from urn_jax.documents.office.pictures import Pictures
from urn_jax.documents.office.word_layout import Column
from urn_jax.documents.pages import Page

_PRINTED = ("footnotes", "endnotes", "header", "footer")


class Paragraph(NamedTuple):
    """`groups` are its drawings' items, as `word_layout.arranged` gives them."""

    text: str
    groups: list[list[Item]]


def pages(package: Package, body: Part, pictures: Pictures) -> Iterator[Page]:
    """One for each group of drawings: the body's, then those of notes, headers and footers."""
    styles = {}
    for name in body.linked("styles"):
        for style in package.part(name).root.iterfind("{*}style"):
            styles[attribute(style, "styleId")] = style
            if (
                attribute(style, "default") in ("1", "true")
                and attribute(style, "type") == "paragraph"
            ):
                styles[""] = style
    for part in (body, *map(package.part, body.linked(*_PRINTED))):
        pictures.pass_over_alternatives(part)
        for paragraph in _paragraphs(part.root, styles):
            for group in paragraph.groups:
                if any(item.is_picture for item in group):
                    yield pictures.page(None, part, group)


def _paragraphs(root: Element, styles: dict[str, Element]) -> Iterator[Paragraph]:
    """In reading order. Those in a text box follow the paragraph that holds the box."""
    # A section's settings stand at its end.
    columns = iter([Column.of(section) for section in root.iterfind(".//{*}sectPr")])
    column = next(columns, Column())
    for element, boxed in _paragraph_elements(root, False):
        within = column._replace(width=None) if boxed else column
        yield Paragraph(
            word_layout.own_text(element), word_layout.arranged(element, within, styles)
        )
        if element.find("{*}pPr/{*}sectPr") is not None:
            column = next(columns, column)


def _paragraph_elements(element: Element, boxed: bool) -> Iterator[tuple[Element, bool]]:
    """Each paragraph, and whether it is in a table's cell or a text box."""
    if tag(element) == "p":
        yield element, boxed
    if tag(element) not in ("del", "moveFrom"):
        for child in children(element):
            yield from _paragraph_elements(child, boxed or tag(element) in ("tc", "txbxContent"))
