"""The pictures that a PDF stores, page by page, with what each page does to them."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

import pypdfium2 as pdfium
from pypdfium2 import raw

from urn_jax.core import images
from urn_jax.documents import limits, overlays
from urn_jax.documents.assembly import join_strips
from urn_jax.documents.geometry import placed
from urn_jax.documents.labels.sheets import Sheet, namings
from urn_jax.documents.pages import SMALLEST_PICTURE, Figure, Page, Unreadable
from urn_jax.documents.pdf import text
from urn_jax.documents.pdf.painting import Painting, Stored
from urn_jax.documents.pdf.showing import as_shown
from urn_jax.documents.pdf.unfolding import unfolded

_END_WITHIN = 1 << 16  # Writers and mail programs leave up to this many bytes after "%%EOF".
_PRINTERS_NOTES = (".joboptions", ".xmp")  # Publishers attach these to many papers.

_ATTACHED = "the attached file {} is not read; screen it on its own"
_HIDDEN = overlays.NOT_SHOWN.format("it is on a hidden layer, or wholly transparent")
_CLIPPED = overlays.NOT_SHOWN.format("it is hidden, cropped away or off the page")
_UNDECODABLE = "the stored picture cannot be decoded"
_NOT_UNFOLDED = "the file is too damaged to look for pictures in its stamps and patterns"
_TOO_DEEP = "drawings are nested too deeply here to be followed, or for a viewer to show them"


def pages(path: Path) -> Iterator[Page]:
    with contextlib.ExitStack() as stack:
        document = stack.enter_context(contextlib.closing(_open(path)))
        limits.check(len(document), limits.MAX_PAGES, "pages")
        rest = []
        try:
            rewritten = unfolded(path)
        except Exception:  # A flaw that viewers forgive must not cost the rest of the file.
            rewritten, rest = None, [Unreadable(_NOT_UNFOLDED)]
        if rewritten:
            document = stack.enter_context(contextlib.closing(pdfium.PdfDocument(rewritten)))
        for number, naming in enumerate(namings(_survey(document))):
            with contextlib.closing(document[number]) as page:
                found = _read(Painting(page), number + 1)
            yield naming.applied(found)
        names = (document.get_attachment(i).get_name() for i in range(document.count_attachments()))
        rest += [Unreadable(_ATTACHED.format(n)) for n in names if not n.endswith(_PRINTERS_NOTES)]
        if rest:
            yield Page(None, [], rest)


def page_picture(path: Path, number: int, side: int) -> tuple[images.Pixels, float]:
    """A page as a viewer shows it, `side` pixels long, and its pixels to a point."""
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


def _survey(document: pdfium.PdfDocument) -> list[Sheet]:
    """Reads the layout of each page, and checks each picture's size before any is decoded."""
    tally, sheets = limits.Tally(), []
    for number in range(len(document)):
        with contextlib.closing(document[number]) as page:
            painting = Painting(page)
            tally.turn_page()
            for stored in painting.pictures:
                tally.add(*stored.image.get_px_size())
            sheets.append(text.sheet(painting))
    return sheets


def _read(painting: Painting, number: int) -> Page:
    pieces = [_piece(stored) for stored in painting.pictures]
    unreadable = [piece for piece in pieces if isinstance(piece, Unreadable)]
    unreadable += [Unreadable(_TOO_DEEP)] * painting.is_cut_short
    figures = join_strips([piece for piece in pieces if isinstance(piece, Figure)])
    shown, hidden = as_shown(painting, figures)
    return Page(number, shown, unreadable + [Unreadable(_HIDDEN, f.place) for f in hidden])


def _piece(stored: Stored) -> Figure | Unreadable | None:
    """None for a speck or a line that is not shown."""
    pixels = stored.pixels()
    if pixels is not None and (shown := placed(pixels, stored.to_page, stored.clips)):
        return Figure(*shown, turns=(stored.turn,))
    if min(stored.image.get_px_size()) < SMALLEST_PICTURE:
        return None
    if pixels is None:
        return Unreadable(_HIDDEN if stored.decodes() else _UNDECODABLE, stored.place)
    return Unreadable(_CLIPPED)
