"""Bytes that wait on disk."""

import os
import threading
from collections.abc import Callable
from typing import IO


class Spool:
    """Appends to a temporary file, which its maker closes. Any thread may read."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._lock = file, threading.Lock()

    def put(self, data: bytes) -> Callable[[], bytes]:
        """Returns a function that reads them back."""
        with self._lock:
            offset, size = self._file.seek(0, os.SEEK_END), self._file.write(data)

        def read() -> bytes:
            with self._lock:
                self._file.seek(offset)
                return self._file.read(size)

        return read
