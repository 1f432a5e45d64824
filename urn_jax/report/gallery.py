"""Where a page's pictures and rendered parts wait, on disk, until the page is written."""

import base64
import hashlib
import io
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from markupsafe import Markup
from PIL import Image

from urn_jax.core.planes import shrunk
from urn_jax.core.spool import Spool

# Phones' browsers draw no canvas of more than 4096 × 4096 pixels.
_LARGEST_SIDE = 4096

Fragment = Callable[[], Markup]
"""Reads a part of the page back from disk."""


class Plate(NamedTuple):
    """A picture that the page holds once, under `key`, however often it shows it."""

    key: str
    width: int
    height: int


def encoded(text: str) -> bytes:
    """A file name that is not valid Unicode is shown with escapes."""
    return text.encode(errors="backslashreplace")


class Gallery:
    """`size` counts the bytes of all pictures so far."""

    def __init__(self, spool: Spool) -> None:
        self.size = 0
        self._spool, self._pictures = spool, dict[str, Fragment]()

    def __iter__(self) -> Iterator[tuple[str, Fragment]]:
        """Each picture's key and data URI."""
        return iter(self._pictures.items())

    def keep(self, html: str) -> Fragment:
        read = self._spool.put(encoded(html))
        return lambda: Markup(read().decode())

    def lossless(self, array: np.ndarray) -> Plate:
        """For evidence, to which JPEG would add edges of its own."""
        array = shrunk(array, _LARGEST_SIDE)
        if array.shape[2:] == (3,) and (array[..., 1:] == array[..., :1]).all():
            array = array[..., 0]
        return self._add(array, "png", compress_level=2)

    def preview(self, array: np.ndarray, side: int) -> Plate:
        return self._add(shrunk(array, side), "webp", quality=70, method=1)

    def _add(self, array: np.ndarray, form: str, **options: int) -> Plate:
        digest = hashlib.sha256(f"{form}{array.shape}".encode())
        digest.update(np.ascontiguousarray(array).data)
        key = f"p{digest.hexdigest()[:20]}"
        if key not in self._pictures:
            Image.fromarray(array).save(buffer := io.BytesIO(), form, **options)
            self.size += buffer.tell()
            text = base64.b64encode(buffer.getvalue()).decode()
            self._pictures[key] = self.keep(f"data:image/{form};base64,{text}")
        return Plate(key, array.shape[1], array.shape[0])
