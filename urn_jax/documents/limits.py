"""The largest documents that are read. `images.MAX_PIXELS` limits each picture in them."""

from urn_jax.core import images

MAX_FILE_BYTES = 2 * 2**30
MAX_UNPACKED_BYTES = 2 * 2**30
MAX_XML_BYTES = 64 * 2**20
MAX_PAGES = 1000
MAX_PICTURES = 50_000
MAX_PAGE_PIXELS = 400_000_000
MAX_DOCUMENT_PIXELS = 5_000_000_000


def check(amount: int, limit: int, unit: str) -> None:
    if amount > limit:
        raise ValueError(f"{amount:,} {unit} is over the limit of {limit:,}")


class Tally:
    """Counts a document's pictures, and raises a `ValueError` at the first that passes a limit."""

    def __init__(self) -> None:
        self._pictures = self._pixels = self._page_pixels = 0

    def turn_page(self) -> None:
        self._page_pixels = 0

    def add(self, width: int, height: int) -> None:
        images.check_size(width, height)
        self._pictures += 1
        self._pixels += width * height
        self._page_pixels += width * height
        check(self._page_pixels, MAX_PAGE_PIXELS, "pixels on one page")
        check(self._pictures, MAX_PICTURES, "pictures")
        check(self._pixels, MAX_DOCUMENT_PIXELS, "pixels")
