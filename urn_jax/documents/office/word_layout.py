"""Where the drawings of one Word paragraph lie, as far as that is known without setting its text.

Places count from the column's left edge, and from the top of the paragraph or else of the page.
"""

from collections.abc import Iterator, Mapping
from typing import NamedTuple
from xml.etree.ElementTree import Element

import numpy as np

from urn_jax.documents.geometry import affine
from urn_jax.documents.office import drawings
from urn_jax.documents.office.drawings import IN_POINTS, POINT, Item
from urn_jax.documents.office.package import attribute, children, tag

DRAWING = "\N{OBJECT REPLACEMENT CHARACTER}"

_DRAWINGS = ("drawing", "pict", "object")
_TWIP = POINT / 20  # Word's measure for pages and paragraphs.
_ALIGNMENTS = {"center": 0.5, "right": 1.0, "end": 1.0}
_DEEPEST_STYLE = 16  # Styles that are based on each other in a ring must not hold us up.
# Pictures in a line of text are kept this far apart: their places are only estimates, and must
# not be taken for evidence that they touch.
_APART = POINT / 2


class Column(NamedTuple):
    """The page's margins and the text's width. That is None in a table, a box or many columns."""

    left: float = 0
    top: float = 0
    width: float | None = None

    @classmethod
    def of(cls, section: Element | None) -> "Column":
        if section is None or (margins := section.find("{*}pgMar")) is None:
            return cls()
        left, top, right = (_length(margins, side) for side in ("left", "top", "right"))
        single = attribute(section.find("{*}cols"), "num", "1") == "1"
        width = _length(section.find("{*}pgSz"), "w") - left - right
        return cls(left, top, width if single else None)


def drawings_in(element: Element) -> Iterator[Element]:
    """Those of a paragraph, without any that tracked changes have removed."""
    if tag(element) in _DRAWINGS:
        yield element
    elif tag(element) not in ("del", "moveFrom"):
        for child in children(element):
            yield from drawings_in(child)


def own_text(paragraph: Element) -> str:
    """A paragraph's text, with `DRAWING` in the place of each drawing and of the text in that."""
    return drawings.text_of(paragraph, dict.fromkeys(_DRAWINGS, DRAWING))


def arranged(paragraph: Element, column: Column, styles: Mapping[str, Element]) -> list[list[Item]]:
    """Its items, in groups whose places relate to each other, each in painting order."""
    holders = [(d[0] if tag(d) == "drawing" and len(d) else d) for d in drawings_in(paragraph)]
    inline = [holder for holder in holders if tag(holder) == "inline"]
    starts = _line_starts(paragraph, inline, column, styles) if inline else {}
    groups: dict[object, list[tuple[tuple[int, float], list[Item]]]] = {}
    for holder in holders:
        origin, x, y = _anchored(holder, column) or starts.get(holder) or (holder, 0, 0)
        # Word places a drawing by its holder, whatever offset the outermost shape gives itself.
        shape = holder.find("{*}graphic/{*}graphicData/*")
        own = None if shape is None else drawings.transform(shape)
        left, top = (0.0, 0.0) if own is None else drawings.pair(own, "off")
        found = list(drawings.items(holder, IN_POINTS @ affine(1, 0, 0, 1, x - left, y - top)))
        if holder in starts and shape is not None and tag(shape) == "pic":
            found = [item._replace(in_line=True) for item in found]
        groups.setdefault(origin, []).append((_depth(holder), found))
    return [
        [item for _, found in sorted(group, key=lambda entry: entry[0]) for item in found]
        for group in groups.values()
    ]


def _depth(holder: Element) -> tuple[int, float]:
    """Drawings are painted behind the text, in line with it, and then in front of it."""
    layer = -1 if holder.get("behindDoc") in ("1", "true") else int(tag(holder) == "anchor")
    return layer, float(holder.get("relativeHeight", 0))


def _length(element: Element | None, name: str) -> float:
    text = attribute(element, name, "0")
    return float(text[:-2]) * POINT if text.endswith("pt") else float(text) * _TWIP


def _setting(paragraph: Element, name: str, styles: Mapping[str, Element]) -> Element | None:
    """A paragraph's own setting, or else its style's. The default style is named ""."""
    holder, style = paragraph, attribute(paragraph.find("{*}pPr/{*}pStyle"), "val")
    for _ in range(_DEEPEST_STYLE):
        if (found := holder.find(f"{{*}}pPr/{{*}}{name}")) is not None or style not in styles:
            return found
        holder = styles[style]
        style = attribute(holder.find("{*}basedOn"), "val", "none")
    return None


def _line_starts(
    paragraph: Element, inline: list[Element], column: Column, styles: Mapping[str, Element]
) -> dict[Element, tuple[object, float, float]]:
    """The corner of each drawing that is set in line, if they alone make up a single line."""
    alignment = _ALIGNMENTS.get(attribute(_setting(paragraph, "jc", styles), "val"), 0)
    indent = _setting(paragraph, "ind", styles)
    left = sum(_length(indent, name) for name in ("left", "start", "firstLine"))
    left -= _length(indent, "hanging")
    sizes = np.array([drawings.pair(holder, "extent") for holder in inline])
    # Borders, shadows and turned corners take room around a picture.
    rims = np.array(
        [
            [float(attribute(h.find("{*}effectExtent"), side, "0")) for side in "ltrb"]
            for h in inline
        ]
    )
    widths, heights = (sizes + rims[:, :2] + rims[:, 2:]).T
    spare = (column.width or 0) - left - _length(indent, "right") - widths.sum()
    before, _, after = own_text(paragraph).rpartition(DRAWING)
    fits = column.width and spare > -_APART
    if before.strip(DRAWING) or (alignment and after.strip()):
        return {}
    if (alignment or len(inline) > 1) and not fits:
        return {}
    xs = left + alignment * spare + np.cumsum(widths + _APART) - widths - _APART + rims[:, 0]
    ys = heights.max() - heights + rims[:, 1]
    return {holder: ("paragraph", x, y) for holder, x, y in zip(inline, xs, ys, strict=True)}


def _anchored(holder: Element, column: Column) -> tuple[object, float, float] | None:
    """What a floating drawing's height counts from, and its corner."""
    across, down = holder.find("{*}positionH"), holder.find("{*}positionV")
    if across is None or down is None or (y := down.findtext("{*}posOffset")) is None:
        return None
    lefts = {"column": 0, "margin": 0, "page": -column.left, "leftMargin": -column.left}
    tops = {"paragraph": 0, "line": 0, "page": 0, "topMargin": 0, "margin": column.top}
    left, origin = lefts.get(across.get("relativeFrom", "")), down.get("relativeFrom", "")
    if left is None or origin not in tops:
        return None
    if (offset := across.findtext("{*}posOffset")) is not None:
        x = left + float(offset)
    elif column.width:
        spare = column.width - 2 * left - drawings.pair(holder, "extent")[0]
        x = left + _ALIGNMENTS.get(across.findtext("{*}align", ""), 0) * spare
    else:
        return None
    return "paragraph" if origin in ("paragraph", "line") else "page", x, tops[origin] + float(y)
