"""What a PDF page paints, in order, and renderings of any choice of it."""

import contextlib
import ctypes
from collections.abc import Iterator
from typing import Any, NamedTuple

import cv2
import numpy as np
import pypdfium2 as pdfium
from pypdfium2 import raw

from urn_jax.core import images
from urn_jax.documents.geometry import (
    CORNERS,
    QUARTER_TURN,
    Matrix,
    Rect,
    affine,
    bounds,
    coefficients,
    onto,
)

_Y_UP = affine(1, 0, 0, -1, 0, 1)
_CLIP_ZOOM = 256  # A clip of three points then holds a whole page.
_DEEPEST_FORM = 40  # PDFium leaves a form empty that is nested deeper.


class Stored(NamedTuple):
    """A picture that the page paints.

    Attributes:
        turn: Its number among all that the page paints.
        to_page: From its unit square, y downwards, to the page.
        clips: Outlines on the page, as (3, n) points.
    """

    turn: int
    image: pdfium.PdfImage
    to_page: Matrix
    clips: list[np.ndarray]

    @property
    def place(self) -> Rect:
        """Within its clips. It is inside out if they leave nothing."""
        return _within(self.to_page, self.clips)

    def pixels(self) -> images.Pixels | None:
        """Rendered at one pixel to a pixel, which applies its colour space and its mask.

        None if that paints nothing.
        """
        with self._unclipped():
            pixels = self._rendered()
        # The middle of a clip that is not convex may lie outside it.
        return self._rendered() if pixels is None else pixels

    @contextlib.contextmanager
    def _unclipped(self) -> Iterator[None]:
        """Enlarges the picture's own clip about its middle, since none can be taken off.

        PDFium applies it to a rendering as if the picture were neither slanted nor mirrored.
        """
        own = affine(*self.image.get_matrix().get())
        x0, y0, x1, y1 = _within(own, list(_clip_paths(self.image)))
        x, y = (x0 + x1) / 2, (y0 + y1) / 2
        zoom = affine(_CLIP_ZOOM, 0, 0, _CLIP_ZOOM, x, y) @ affine(1, 0, 0, 1, -x, -y)
        raw.FPDFPageObj_TransformClipPath(self.image, *coefficients(zoom))
        try:
            yield
        finally:
            raw.FPDFPageObj_TransformClipPath(self.image, *coefficients(np.linalg.inv(zoom)))

    def _rendered(self) -> images.Pixels | None:
        (width, height), matrix = self.image.get_px_size(), self.image.get_matrix()
        self.image.set_matrix(pdfium.PdfMatrix(width, 0, 0, height, 0, 0))
        try:
            bitmap = self.image.get_bitmap(render=True, scale_to_original=False)
        except pdfium.PdfiumError:
            return None
        finally:
            self.image.set_matrix(matrix)
        bgra = bitmap.to_numpy()
        if bgra[..., 3].min() == 255:
            return cv2.cvtColor(bgra, cv2.COLOR_BGRA2RGB)
        return images.flatten(bitmap.to_pil()) if bgra[..., 3].any() else None

    def decodes(self) -> bool:
        try:
            return self.image.get_bitmap().width > 0
        except pdfium.PdfiumError:
            return False


class Painting:
    """The paths, texts and pictures of an open page, with those of its forms among them.

    Attributes:
        to_page: From the page's own coordinates to those of its displayed, perhaps rotated, form.
        is_cut_short: Whether forms are nested too deeply to be followed.
    """

    def __init__(self, page: pdfium.PdfPage) -> None:
        self.page, self.is_cut_short = page, False
        self.pictures: list[Stored] = []
        self._handles: list[Any] = []
        whole = onto((0, 0, *page.get_size()))
        turns = np.linalg.matrix_power(QUARTER_TURN, page.get_rotation() // 90)
        self.to_page = whole @ turns @ _Y_UP @ np.linalg.inv(onto(page.get_bbox()))
        items = [raw.FPDFPage_GetObject(page, i) for i in range(raw.FPDFPage_CountObjects(page))]
        self._add(items, self.to_page, [whole @ CORNERS], 0)
        self._active = np.ones(len(self), bool)

    def __len__(self) -> int:
        return len(self._handles)

    def _add(self, items: list[Any], to_page: Matrix, clips: list[np.ndarray], depth: int) -> None:
        for item in items:
            kind = raw.FPDFPageObj_GetType(item)
            if kind in (raw.FPDF_PAGEOBJ_FORM, raw.FPDF_PAGEOBJ_IMAGE):
                wrapped = pdfium.PdfObject(item, page=self.page, pdf=self.page.pdf)
                matrix = to_page @ affine(*wrapped.get_matrix().get())
                within = [*clips, *(to_page @ points for points in _clip_paths(item))]
            if kind == raw.FPDF_PAGEOBJ_FORM:
                count = raw.FPDFFormObj_CountObjects(item)
                self.is_cut_short |= not count and depth >= _DEEPEST_FORM - 1
                inner = [raw.FPDFFormObj_GetObject(item, i) for i in range(count)]
                self._add(inner, matrix, within, depth + 1)
                continue
            if kind == raw.FPDF_PAGEOBJ_IMAGE:
                self.pictures.append(Stored(len(self), wrapped, matrix @ _Y_UP, within))
            self._handles.append(item)

    def render(
        self,
        chosen: np.ndarray,
        frame: Matrix,
        size: tuple[int, int],
        ground: tuple[int, int, int, int] = (0, 0, 0, 0),
        *,
        annotated: bool = False,
    ) -> np.ndarray:
        """RGBA pixels of the things whose turns are true in `chosen`, painted over `ground`.

        Args:
            frame: From the rendering's unit square to the page.
            size: Its width and height.
            annotated: Whether the page's annotations are painted on top.
        """
        for turn in np.flatnonzero(chosen != self._active).tolist():
            raw.FPDFPageObj_SetIsActive(self._handles[turn], bool(chosen[turn]))
        self._active = chosen.copy()
        bitmap = pdfium.PdfBitmap.new_native(*size, raw.FPDFBitmap_BGRA)
        bitmap.fill_rect(ground, 0, 0, *size)
        matrix = raw.FS_MATRIX(*coefficients(onto((0, 0, *size)) @ np.linalg.inv(frame)))
        window = raw.FS_RECTF(0, 0, *size)
        flags = raw.FPDF_ANNOT if annotated else 0
        raw.FPDF_RenderPageBitmapWithMatrix(bitmap, self.page, matrix, window, flags)
        return cv2.cvtColor(bitmap.to_numpy(), cv2.COLOR_BGRA2RGBA)


def _within(frame: Matrix, clips: list[np.ndarray]) -> Rect:
    """What the bounds of a mapped unit square and of some outlines have in common."""
    edges = np.array([bounds(frame), *(bounds(np.eye(3), clip) for clip in clips)])
    (x0, y0), (x1, y1) = edges[:, :2].max(0).tolist(), edges[:, 2:].min(0).tolist()
    return x0, y0, x1, y1


def _clip_paths(item: Any) -> Iterator[np.ndarray]:
    clip, x, y = raw.FPDFPageObj_GetClipPath(item), ctypes.c_float(), ctypes.c_float()
    for path in range(raw.FPDFClipPath_CountPaths(clip)):
        points = []
        for segment in range(raw.FPDFClipPath_CountPathSegments(clip, path)):
            raw.FPDFPathSegment_GetPoint(raw.FPDFClipPath_GetPathSegment(clip, path, segment), x, y)
            points.append((x.value, y.value, 1))
        if points:
            yield np.transpose(points)
