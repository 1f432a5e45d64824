"""What the commands that go through many files share."""

import argparse
import contextlib
import os
import signal
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from urn_jax.core.errors import InputError, UrnError

if TYPE_CHECKING:
    from urn_jax.documents.inputs import Inputs
    from urn_jax.report.folder import Folder

T = TypeVar("T")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths", nargs="+", metavar="PATH", help="PDF, DOCX, PPTX or image files, or folders"
    )
    parser.add_argument("--out", required=True, type=Path, metavar="DIR", help="for the report")


def add_weights(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--weights", metavar="WORKDIR", help="a run of your own, or a weights file")
    parser.add_argument("--config", help="defines those weights' own sampler, if they have one")


@contextlib.contextmanager
def folder_and_inputs(args: argparse.Namespace) -> Iterator[tuple["Folder", "Inputs"]]:
    """Takes the output folder, and lists the inputs.

    An earlier report is no input, and a slip in a path does not cost it.
    """
    from urn_jax.documents.inputs import Inputs, find_inputs
    from urn_jax.report.folder import writing

    with interruptible(), writing(args.out) as folder:
        files, passed_over = find_inputs(args.paths)
        files = [path for path in files if not folder.owns(path)]
        if not files or any(map(folder.owns, args.paths)):
            raise InputError(
                f"{args.out}: an input is part of the report there. Choose another --out"
            )
        kept = f"The earlier report in {args.out} is left as it was"
        for path in args.paths:
            if folder.holds_earlier_report and not os.path.exists(path):
                raise InputError(f"{path}: No such file or directory. {kept}")
        yield (
            folder,
            Inputs(files, {p: why for p, why in passed_over.items() if not folder.owns(p)}),
        )
        if folder.holds_earlier_report:
            raise UrnError(f"no input could be read. {kept}")


@contextlib.contextmanager
def interruptible() -> Iterator[None]:
    """SIGTERM acts as Ctrl-C does, so that what is done is saved."""
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous)


def progress(pictures: Iterable[T], total: int) -> Iterable[T]:
    from tqdm import tqdm

    return tqdm(pictures, total=total, unit="picture", disable=None, delay=1)


def each(paths: Sequence[str], work: Callable[[str], str | None]) -> int:
    """Runs `work`, which returns any error, on each path. The result is the exit status."""
    from tqdm import tqdm

    failed = False
    with interruptible():
        for path in tqdm(paths, unit="file", disable=None):
            if error := work(path):
                tqdm.write(f"urn: {error}", sys.stderr)
                failed = True
    return int(failed)
