"""Paints Office's lines and plain shapes over a picture."""

import colorsys
from collections.abc import Mapping
from typing import NamedTuple
from xml.etree.ElementTree import Element

import cv2
import numpy as np
from PIL import ImageColor

from urn_jax.documents.geometry import CORNERS, Matrix, Rect, bounds
from urn_jax.documents.office.drawings import POINT, Item, share
from urn_jax.documents.office.package import tag

Colour = tuple[int, int, int, int]
"""Red, green, blue and opacity."""

_FILLS = ("noFill", "solidFill", "gradFill", "pattFill", "blipFill", "grpFill")
_ALIASES = {"bg1": "lt1", "tx1": "dk1", "bg2": "lt2", "tx2": "dk2"}
_USUAL_LINE = 9_525  # What Office draws where no width is given: 0.75 points.
_ANGLES = np.linspace(0, 2 * np.pi, 48)
_OUTLINES = {
    "line": [(0, 0), (1, 1)],
    "ellipse": list(zip((1 + np.cos(_ANGLES)) / 2, (1 + np.sin(_ANGLES)) / 2, strict=True)),
    "triangle": [(0, 1), (0.5, 0), (1, 1), (0, 1)],
    "rtTriangle": [(0, 1), (0, 0), (1, 1), (0, 1)],
    "diamond": [(0, 0.5), (0.5, 0), (1, 0.5), (0.5, 1), (0, 0.5)],
    "rect": [*CORNERS[:2].T.tolist(), (0, 0)],
}
_DRAWN_AS = {
    "straightConnector1": "line",
    **dict.fromkeys(("flowChartConnector", "octagon", "hexagon", "decagon", "cloud"), "ellipse"),
    **dict.fromkeys(("flowChartProcess", "flowChartAlternateProcess", "plaque", "bevel"), "rect"),
    **dict.fromkeys(("flowChartTerminator", "parallelogram", "trapezoid"), "rect"),
}
_SUBPIXEL_BITS = 4  # OpenCV takes corners in fixed point.
_FAR = 20_000  # It walks every row of a shape, so corners are kept within this many pixels.


class Shape(NamedTuple):
    """`outlines` are (3, n) points on the page, and `width` is the line's, in points."""

    outlines: list[np.ndarray]
    fill: Colour | None
    line: Colour | None
    width: float

    @property
    def place(self) -> Rect:
        x0, y0, x1, y1 = bounds(np.eye(3), np.hstack(self.outlines))
        return x0 - self.width, y0 - self.width, x1 + self.width, y1 + self.width


def shape_of(item: Item, theme: Mapping[str, Element]) -> Shape | None:
    """None for what is hidden or has no place, and for arrows, stars and the like."""
    properties = item.element.find("{*}spPr")
    if properties is None or item.frame is None or item.hidden:
        return None
    if not (outlines := _outlines(properties)):
        return None
    line = properties.find("{*}ln")
    fill = _paint(properties, item.element.find("{*}style/{*}fillRef"), theme)
    if item.element.get("useBgFill") in ("1", "true"):
        fill = (255, 255, 255, 255)
    shape = Shape(
        [item.frame @ outline for outline in outlines],
        None if tag(item.element) in ("pic", "cxnSp") else fill,
        _paint(line, item.element.find("{*}style/{*}lnRef"), theme),
        float(_USUAL_LINE if line is None else line.get("w", _USUAL_LINE)) / POINT,
    )
    return shape if shape.fill or shape.line else None


def paint(plane: np.ndarray, shape: Shape, to_plane: Matrix, scale: float) -> None:
    """Adds a shape to an RGBA plane whose colours are multiplied by its opacity.

    Args:
        scale: The plane's pixels to a point.
    """
    thickness, size = min(max(round(shape.width * scale), 1), _FAR), plane.shape[1::-1]
    # OpenCV puts whole numbers at the centres of pixels.
    paths = [((to_plane @ line)[:2].T - 0.5).clip(-_FAR, _FAR) for line in shape.outlines]
    start = np.clip(np.vstack(paths).min(0) - thickness, 0, size).astype(int)
    stop = np.clip(np.vstack(paths).max(0) + thickness + 1, 0, size).astype(int)
    part = plane[start[1] : stop[1], start[0] : stop[0]]
    points = [np.rint((path - start) * 2**_SUBPIXEL_BITS).astype(np.int32) for path in paths]
    for colour, is_line in ((shape.fill, False), (shape.line, True)):
        if colour is not None and part.size:
            mask = np.zeros(part.shape[:2], np.uint8)
            if is_line:
                cv2.polylines(mask, points, False, 1, thickness, shift=_SUBPIXEL_BITS)
            else:
                cv2.fillPoly(mask, points, 1, shift=_SUBPIXEL_BITS)
            opacity, inside = colour[3] / 255, mask.view(bool)
            added = opacity * np.array([*colour[:3], 255])
            part[inside] = np.rint((1 - opacity) * part[inside] + added)


def _outlines(properties: Element) -> list[np.ndarray]:
    """In the shape's unit square. A free form's curves are drawn through their control points."""
    paths = []
    for path in properties.iterfind("{*}custGeom/{*}pathLst/{*}path"):
        corners = [(point.get("x", ""), point.get("y", "")) for point in path.iterfind(".//{*}pt")]
        # A coordinate may be the name of a formula, which is not worked out.
        if corners and all(number.lstrip("-").isdigit() for pair in corners for number in pair):
            corners += corners[:1] * (path.find("{*}close") is not None)
            extent = [float(path.get(key, 0)) or 1 for key in "wh"]
            paths.append(np.array(corners, float) / extent)
    if (preset := properties.find("{*}prstGeom")) is not None:
        name = preset.get("prst", "")
        name = "rect" if "Rect" in name else _DRAWN_AS.get(name, name)
        paths += [np.array(_OUTLINES[name])] if name in _OUTLINES else []
    return [np.vstack([path.T, np.ones(len(path))]) for path in paths]


def _paint(
    own: Element | None, style: Element | None, theme: Mapping[str, Element]
) -> Colour | None:
    """The colour of a fill or a line: its own, or else its style's. A gradient has its first."""
    paint = next(
        (child for child in (own if own is not None else ()) if tag(child) in _FILLS), None
    )
    if paint is None and style is not None and style.get("idx", "0") != "0":
        paint = style
    colours = (
        []
        if paint is None or tag(paint) == "blipFill"
        else [c for c in paint.iter() if _is_colour(c)]
    )
    return _colour(colours[0], theme) if colours else None


def _is_colour(element: Element) -> bool:
    return tag(element) in ("srgbClr", "schemeClr", "sysClr", "prstClr", "scrgbClr", "hslClr")


def _colour(element: Element, theme: Mapping[str, Element]) -> Colour:
    """Near enough to show in a report. Only the opacity decides anything."""
    changes = {tag(child): share(child.get("val", "0")) for child in element}
    name = element.get("val", "")
    named = theme.get(_ALIASES.get(name, name), element)
    code = named.get("lastClr") or named.get("val", "")
    code = f"#{code}" if tag(named) in ("srgbClr", "sysClr") else code
    try:
        rgb = ImageColor.getrgb(code)[:3]
    except ValueError:
        rgb = (128, 128, 128)
    hue, light, saturation = colorsys.rgb_to_hls(*np.divide(rgb, 255))
    light = np.clip(light * changes.get("lumMod", 1) + changes.get("lumOff", 0), 0, 1)
    shares = [*colorsys.hls_to_rgb(hue, light, saturation), changes.get("alpha", 1)]
    red, green, blue, opacity = np.rint(255 * np.clip(shares, 0, 1)).astype(int).tolist()
    return red, green, blue, opacity
