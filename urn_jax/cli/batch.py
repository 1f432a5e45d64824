"""What the commands that go through many files share."""

import argparse
import signal
import sys
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from urn_jax.core.errors import InputError

if TYPE_CHECKING:
    from urn_jax.report.folder import Folder

T = TypeVar("T")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths", nargs="+", metavar="PATH", help="PDF, DOCX, PPTX or image files, or folders"
    )
    parser.add_argument("--out", required=True, type=Path, metavar="DIR", help="for the report")


def folder_and_inputs(args: argparse.Namespace) -> tuple["Folder", list[str]]:
    """An earlier report's masks are no input, and are never removed when they are named as one."""
    from urn_jax.documents.inputs import find_inputs
    from urn_jax.report.folder import Folder

    folder = Folder(args.out)
    paths = [path for path in find_inputs(args.paths).files if not folder.owns(path)]
    if not paths or any(map(folder.owns, args.paths)):
        raise InputError(f"{args.out}: an input is part of the report there. Choose another --out")
    return folder, paths


def progress(pictures: Iterable[T], total: int) -> Iterable[T]:
    from tqdm import tqdm

    return tqdm(pictures, total=total, unit="picture", disable=None, delay=1)


def each(paths: Sequence[str], work: Callable[[str], str | None]) -> int:
    """Runs `work`, which returns any error, on each path. The result is the exit status."""
    from tqdm import tqdm

    failed, previous = False, signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        for path in tqdm(paths, unit="file", disable=None):
            if error := work(path):
                tqdm.write(f"urn: {error}", sys.stderr)
                failed = True
    finally:
        signal.signal(signal.SIGTERM, previous)
    return int(failed)
