"""What an index knows of the files that it was made from."""

import os
from typing import NamedTuple


def is_gone(path: str) -> bool:
    """Not merely out of reach, as behind a permission or on a server that does not answer."""
    try:
        os.stat(path)
    except OSError as error:
        return isinstance(error, FileNotFoundError | NotADirectoryError)
    return False


class Fingerprint(NamedTuple):
    """`stamp` is the size, and the times in nanoseconds of the last write and the last change."""

    stamp: list[int] | None
    sha256: str

    @staticmethod
    def stamp_of(path: str) -> list[int] | None:
        if not os.path.isfile(path):
            return None
        status = os.stat(path)
        return [status.st_size, status.st_mtime_ns, status.st_ctime_ns]


def has_moved(old_path: str, old: Fingerprint, path: str, new: Fingerprint) -> bool:
    """Whether a file is an indexed one in another place: the same bytes, gone from where they
    were, and with the name or the time of writing that they had. A mere copy has neither."""
    same_time = bool(old.stamp and new.stamp and old.stamp[:2] == new.stamp[:2])
    same_name = os.path.basename(old_path) == os.path.basename(path)
    return old.sha256 == new.sha256 and (same_time or same_name) and is_gone(old_path)
