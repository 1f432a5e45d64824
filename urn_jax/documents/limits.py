"""The largest documents that are read. `images.MAX_PIXELS` limits each picture in them."""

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
