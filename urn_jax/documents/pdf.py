"""The pictures that a PDF stores, page by page."""

import contextlib
import ctypes
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import pypdfium2 as pdfium
from pypdfium2 import raw

from urn_jax.core import images
from urn_jax.documents import limits
from urn_jax.documents.geometry import CORNERS, Matrix, affine, onto, placed
from urn_jax.documents.pages import Figure, Unreadable

_Y_UP = affine(1, 0, 0, -1, 0, 1)
_QUARTER_TURN = affine(0, 1, -1, 0, 1, 0)
_END_WITHIN = 1 << 16


def pages(path: Path) -> Iterator[tuple[int | None, list[Figure | Unreadable]]]:
    with contextlib.closing(_open(path)) as document:
        limits.check(len(document), limits.MAX_PAGES, "pages")
        _check_sizes(document)
        for number in range(len(document)):
            with contextlib.closing(document[number]) as page:
                pieces = [_piece(image, page) for image in _images(page)]
            yield number + 1, [piece for piece in pieces if piece is not None]


def page_picture(path: Path, number: int, side: int) -> tuple[images.Pixels, float]:
    with contextlib.closing(_open(path)) as document:
        page = document[number - 1]
        scale = side / max(page.get_size())
        return images.flatten(page.render(scale).to_pil()), scale


def _open(path: Path) -> pdfium.PdfDocument:
    with open(path, "rb") as file:
        if b"%PDF" not in file.read(1024):
            raise ValueError("not a PDF")
        # PDFium would rebuild what it can of a cut-off file, and lose figures without a word.
        file.seek(max(path.stat().st_size - _END_WITHIN, 0))
        if b"%%EOF" not in (tail := file.read()) or b" obj" in tail.rpartition(b"%%EOF")[2]:
            raise ValueError("the PDF is truncated")
    try:
        return pdfium.PdfDocument(path)
    except pdfium.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise ValueError("the PDF is encrypted; save a copy without its password") from error
        raise ValueError("the PDF is damaged") from error


def _images(page: pdfium.PdfPage) -> list[pdfium.PdfImage]:
    return list(page.get_objects(filter=[raw.FPDF_PAGEOBJ_IMAGE]))


def _check_sizes(document: pdfium.PdfDocument) -> None:
    """Reads the size of every picture, before any is decoded."""
    pictures = total = 0
    for number in range(len(document)):
        with contextlib.closing(document[number]) as page:
            sizes = [image.get_px_size() for image in _images(page)]
        for size in sizes:
            images.check_size(*size)
        pixels = sum(width * height for width, height in sizes)
        pictures, total = pictures + len(sizes), total + pixels
        limits.check(pixels, limits.MAX_PAGE_PIXELS, f"pixels on page {number + 1}")
        limits.check(pictures, limits.MAX_PICTURES, "pictures")
        limits.check(total, limits.MAX_DOCUMENT_PIXELS, "pixels")


def _displayed(page: pdfium.PdfPage) -> Matrix:
    """From the page's own coordinates to those of its displayed, perhaps rotated, form."""
    turns = np.linalg.matrix_power(_QUARTER_TURN, page.get_rotation() // 90)
    to_unit = _Y_UP @ np.linalg.inv(onto(page.get_bbox()))
    return np.asarray(onto((0, 0, *page.get_size())) @ turns @ to_unit)


def _piece(image: pdfium.PdfImage, page: pdfium.PdfPage) -> Figure | Unreadable | None:
    nested = [image]
    while nested[-1].container is not None:
        nested.append(nested[-1].container)
    to_page, clips = _displayed(page), [onto((0, 0, *page.get_size())) @ CORNERS]
    for item in reversed(nested):
        clips += [to_page @ points for points in _clip_paths(item)]
        to_page = to_page @ affine(*item.get_matrix().get())
    pixels = _stored_pixels(image)
    if pixels is None:
        return Unreadable("the stored picture cannot be decoded")
    shown = placed(pixels, to_page @ _Y_UP, clips)
    return Figure(*shown) if shown else None


def _clip_paths(item: pdfium.PdfObject) -> Iterator[np.ndarray]:
    clip, x, y = raw.FPDFPageObj_GetClipPath(item), ctypes.c_float(), ctypes.c_float()
    for path in range(raw.FPDFClipPath_CountPaths(clip)):
        points = []
        for segment in range(raw.FPDFClipPath_CountPathSegments(clip, path)):
            raw.FPDFPathSegment_GetPoint(raw.FPDFClipPath_GetPathSegment(clip, path, segment), x, y)
            points.append((x.value, y.value, 1))
        if points:
            yield np.transpose(points)


def _stored_pixels(image: pdfium.PdfImage) -> images.Pixels | None:
    """Rendered at one pixel to a pixel, which applies its colour space and its mask."""
    width, height = image.get_px_size()
    image.set_matrix(pdfium.PdfMatrix(width, 0, 0, height, 0, 0))
    try:
        bitmap = image.get_bitmap(render=True, scale_to_original=False)
    except pdfium.PdfiumError:
        return None
    bgra = bitmap.to_numpy()
    if bgra[..., 3].min() == 255:
        return cv2.cvtColor(bgra, cv2.COLOR_BGRA2RGB)
    # PDFium leaves the bitmap clear where decoding fails.
    return images.flatten(bitmap.to_pil()) if bgra[..., 3].any() else None
