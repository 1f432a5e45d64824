"""The paragraphs of a Word file. It leaves its pages to the viewer, so they have no numbers."""

import dataclasses
from collections.abc import Iterator
from typing import NamedTuple
from xml.etree.ElementTree import Element

from urn_jax.documents.geometry import hull
from urn_jax.documents.labels import flow, letters
from urn_jax.documents.office import drawings, word_layout
from urn_jax.documents.office.drawings import Item
from urn_jax.documents.office.package import Package, Part, attribute, children, tag
from urn_jax.documents.office.pictures import Pictures
from urn_jax.documents.office.word_layout import Column
from urn_jax.documents.pages import Page

_PRINTED = ("footnotes", "endnotes", "header", "footer")


class Paragraph(NamedTuple):
    """`groups` are its drawings' items, as `word_layout.arranged` gives them."""

    block: flow.Block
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
        paragraphs = list(_paragraphs(part.root, styles))
        labels = flow.labels([paragraph.block for paragraph in paragraphs])
        for number, paragraph in enumerate(paragraphs):
            for group in paragraph.groups:
                if any(item.is_picture for item in group):
                    yield _named(pictures.page(None, part, group), group, labels.get(number))


def _named(page: Page, items: list[Item], label: str | None) -> Page:
    """Letters are those in text boxes that float over the same paragraph."""
    places = [figure.place for figure in page.figures if figure.place]
    lone = [letter for item in items if (letter := drawings.letter_in(item))]
    found = letters.series(lone, hull(places)) if places and label and label[-1].isdigit() else ()
    figures = [dataclasses.replace(figure, label=label, letters=found) for figure in page.figures]
    return Page(None, figures, [part._replace(label=label) for part in page.unreadable])


def _paragraphs(root: Element, styles: dict[str, Element]) -> Iterator[Paragraph]:
    """In reading order. Those in a text box follow the paragraph that holds the box."""
    # A section's settings stand at its end.
    columns = iter([Column.of(section) for section in root.iterfind(".//{*}sectPr")])
    column = next(columns, Column())
    for element, boxed in _paragraph_elements(root, False):
        within = column._replace(width=None) if boxed else column
        groups = word_layout.arranged(element, within, styles)
        yield Paragraph(_block(element, groups), groups)
        if element.find("{*}pPr/{*}sectPr") is not None:
            column = next(columns, column)


def _block(paragraph: Element, groups: list[list[Item]]) -> flow.Block:
    """A chart counts as a picture, since it has a caption too."""
    pictures = sum(item.is_picture for group in groups for item in group if not item.hidden) + len(
        paragraph.findall(".//{*}chart")
    )
    before, _, after = word_layout.own_text(paragraph).partition(word_layout.DRAWING)
    return flow.Block(before.strip(), pictures, after.replace(word_layout.DRAWING, "").strip())


def _paragraph_elements(element: Element, boxed: bool) -> Iterator[tuple[Element, bool]]:
    """Each paragraph, and whether it is in a table's cell or a text box."""
    if tag(element) == "p":
        yield element, boxed
    if tag(element) not in ("del", "moveFrom"):
        for child in children(element):
            yield from _paragraph_elements(child, boxed or tag(element) in ("tc", "txbxContent"))
