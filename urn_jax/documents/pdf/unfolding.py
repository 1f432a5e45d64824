"""Moves what annotations and tiling patterns paint into the page, where PDFium lists it."""

import io
import itertools
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pikepdf
from pikepdf import AnnotationFlag, Name

from urn_jax.documents.geometry import Matrix, affine, bounds, coefficients, is_flat
from urn_jax.documents.pages import SMALLEST_PICTURE

_PATH_PARTS = ("m", "l", "c", "v", "y", "h", "re")
_FILLS = ("f", "F", "f*", "B", "B*", "b", "b*")
_PATH_ENDS = (*_FILLS, "S", "s", "n")
_STROKE_AFTER_FILL = {"B": "S", "b": "s"}
_UNSEEN = AnnotationFlag.hidden | AnnotationFlag.no_view
_MOST_CELLS = 16  # A pattern with more is a texture. One cell then stands for all.
_FINEST_STEP = 0.25  # In points: a third of the thinnest line that prints.
_SLIVER = 0.02  # Of a cell: a fill that reaches no further into it does so by rounding.


def unfolded(path: Path) -> bytes | None:
    """The PDF with the pictures of its annotations and patterns drawn plainly, if it has any."""
    with pikepdf.open(path) as pdf:
        changed = False
        seen: set[tuple[int, int]] = set()
        for page in pdf.pages:
            changed |= _unfold_annotations(page)
            for content in _contents(page.obj, seen):
                changed |= _unfold_patterns(pdf, content) | _coarsen(content)
        if not changed:
            return None
        pdf.save(buffer := io.BytesIO(), compress_streams=False, fix_metadata_version=False)
        return buffer.getvalue()


def _resources(content: Any, kind: str) -> dict[str, Any]:
    """The streams of one kind that a page, form or pattern may draw, by name."""
    entries = content
    for key in ("/Resources", kind):
        if not isinstance(entries := entries.get(key), pikepdf.Dictionary):
            return {}
    return {name: entry for name, entry in entries.items() if isinstance(entry, pikepdf.Stream)}


def _contents(root: Any, seen: set[tuple[int, int]]) -> Iterator[Any]:
    """`root`, and the forms and patterns within it at any depth. Each comes once."""
    waiting = [root]
    while waiting:
        if (content := waiting.pop()).objgen not in seen:
            seen.add(content.objgen)
            waiting += _resources(content, "/Pattern").values()
            drawn = _resources(content, "/XObject").values()
            waiting += [form for form in drawn if form.get("/Subtype") == Name.Form]
            yield content


def _add_form(content: Any, form: Any) -> Name:
    """Lets a page or a form draw another form, under the name that is returned."""
    for key in ("/Resources", "/XObject"):
        if not isinstance(content.get(key), pikepdf.Dictionary):
            content[key] = pikepdf.Dictionary()
        content = content[key]
    form.Subtype, name = Name.Form, Name(f"/Unfolded{form.objgen[0]}")
    content[name] = form
    return name


def _has_picture(root: Any) -> bool:
    return any(
        min(drawn.get("/Width", 0), drawn.get("/Height", 0)) >= SMALLEST_PICTURE
        for content in _contents(root, set())
        for drawn in _resources(content, "/XObject").values()
    )


def _coarsen(content: Any) -> bool:
    """Spaces out the cells of a pattern that is too fine to see, and to render in any time."""
    if content.get("/PatternType") != 1:
        return False
    from_cell = affine(*map(float, content.get("/Matrix", (1, 0, 0, 1, 0, 0))))
    changed = False
    for key, unit in zip(("/XStep", "/YStep"), np.hypot(*from_cell[:2, :2]).tolist(), strict=True):
        if 0 < abs(float(content.get(key, 0))) * unit < _FINEST_STEP:
            content[key], changed = _FINEST_STEP / unit, True
    return changed


def _unfold_annotations(page: pikepdf.Page) -> bool:
    """An annotation that viewers hide is drawn within an empty clip, and so listed as not shown."""
    drawings, others = [], []
    for entry in page.obj.get("/Annots") or ():
        note = pikepdf.Annotation(entry) if isinstance(entry, pikepdf.Dictionary) else None
        form = None if note is None else note.get_appearance_stream(Name.N)
        if note is None or not isinstance(form, pikepdf.Stream) or not _has_picture(form):
            others.append(entry)
            continue
        if Name.OC in entry:
            form.OC = entry.OC
        name = _add_form(page.obj, form)
        drawing = note.get_page_content_for_appearance(name, int(page.get("/Rotate", 0)), 0, 0)
        drawings.append(b"q 0 0 0 0 re W n %b Q" % drawing if note.flags & _UNSEEN else drawing)
    if drawings:
        page.Annots = others
        page.contents_add(b"q\n", prepend=True)
        page.contents_add(b"\n".join([b"\nQ", *drawings]))
    return bool(drawings)


def _unfold_patterns(pdf: pikepdf.Pdf, content: Any) -> bool:
    """After each fill with a pattern of pictures, draws the pattern's cells within that path."""
    patterns = {n: p for n, p in _resources(content, "/Pattern").items() if _has_picture(p)}
    if not patterns:
        return False
    # Of the graphics state, only the transformation and the fill's pattern matter.
    matrix, pattern, saved = np.eye(3), None, []
    written: list[bytes] = []
    path: list[Any] = []
    for instruction in pikepdf.parse_content_stream(content):
        operator, operands = str(instruction.operator), instruction.operands
        written.append(pikepdf.unparse_content_stream([instruction]))
        if operator == "q":
            saved.append((matrix, pattern))
        elif operator == "Q" and saved:
            matrix, pattern = saved.pop()
        elif operator == "cm":
            matrix = matrix @ affine(*map(float, operands))
        elif operator in ("scn", "sc", "cs", "g", "rg", "k") and operands:
            pattern = patterns.get(str(operands[-1]))
        elif operator in _PATH_PARTS:
            path.append(instruction)
        elif operator in _PATH_ENDS:
            if operator in _FILLS and pattern is not None and path and not is_flat(matrix):
                written[-1] = _filled(content, pattern, path, operator, matrix)
            path = []
    if isinstance(content, pikepdf.Stream):
        content.write(b"\n".join(written))
    else:
        content.Contents = pdf.make_stream(b"\n".join(written))
    return True


def _filled(content: Any, pattern: Any, path: list[Any], operator: str, matrix: Matrix) -> bytes:
    """What takes the place of the operator that fills `path`."""
    # A pattern has a form's box, matrix and resources, so it can be drawn as one.
    name = _add_form(content, pattern)
    to_content = np.linalg.inv(matrix)
    from_cell = affine(*map(float, pattern.get("/Matrix", (1, 0, 0, 1, 0, 0))))
    left, bottom, right, top = bounds(np.linalg.pinv(to_content @ from_cell), _points(path))
    x0, y0, x1, y1 = map(float, pattern.BBox)
    columns = _offsets(left, right, sorted((x0, x1)), float(pattern.XStep))
    rows = _offsets(bottom, top, sorted((y0, y1)), float(pattern.YStep))
    is_texture = len(columns) * len(rows) > _MOST_CELLS
    cells = list(itertools.product(columns, rows))
    outline = pikepdf.unparse_content_stream(path).decode()
    words = [operator if is_texture else "n", "q", outline, "W* n" if "*" in operator else "W n"]
    for x, y in [cells[len(cells) // 2]] if is_texture else cells:
        shift = to_content @ affine(1, 0, 0, 1, *from_cell[:2, :2] @ (x, y))
        words += ["q", *(f"{number:.8f}" for number in coefficients(shift)), f"cm {name} Do Q"]
    stroke = _STROKE_AFTER_FILL.get(operator[0])
    return " ".join([*words, "Q", *([outline, stroke] if stroke else [])]).encode()


def _points(path: list[Any]) -> np.ndarray:
    """A path's points as (3, n), with those that steer its curves."""
    numbers: list[float] = []
    for part in path:
        given = [float(number) for number in part.operands]
        if str(part.operator) == "re":
            x, y, width, height = given
            given = [x, y, x + width, y, x + width, y + height, x, y + height]
        numbers += given
    return np.array([numbers[::2], numbers[1::2], [1] * (len(numbers) // 2)])


def _offsets(start: float, stop: float, cell: list[float], step: float) -> list[float]:
    """How far each copy of a cell is moved that meets a span. At most one more than are drawn."""
    step = abs(step) or cell[1] - cell[0]
    sliver = _SLIVER * min(cell[1] - cell[0], stop - start)
    first = math.ceil((start + sliver - cell[1]) / step)
    last = math.floor((stop - sliver - cell[0]) / step)
    return [i * step for i in range(first, last + 1)[: _MOST_CELLS + 1]]
