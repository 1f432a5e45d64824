"""Find, in an index, the originals that images were made from, and write a report."""

import argparse
import collections
import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from urn_jax.cli import batch
from urn_jax.core.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    batch.add_arguments(parser)
    parser.add_argument("--index", required=True, help="made by `urn index`")
    parser.add_argument(
        "--masks", type=Path, metavar="FOLDER", help="spliced regions, by file stem"
    )
    parser.add_argument(
        "--method",
        choices=("ours", "hybrid", "zernike", "sift"),
        default="ours",
        help="hybrid is the paper's, and zernike and sift are its halves (default: ours)",
    )


def _detector() -> Any:
    from urn_jax import Detector, runtime

    runtime.tune_process()
    return Detector.load()


def run(args: argparse.Namespace) -> int:
    from urn_jax.core.images import image_files
    from urn_jax.report.folder import PAGE
    from urn_jax.report.tracing import TraceReport
    from urn_jax.retrieval.index.reader import Index
    from urn_jax.retrieval.tracer import Tracer

    masks = collections.defaultdict(list)
    for file in image_files(args.masks) if args.masks else ():
        masks[file.stem].append(file)
    if args.masks and not masks:
        raise InputError(f"{args.masks}: not a folder with masks")

    def results(path: str) -> Iterator[Any]:
        found = masks.get(Path(path).stem, [])
        if args.masks and len(found) != 1:
            raise InputError(f"{path}: {args.masks} has {len(found) or 'no'} masks of that name")
        yield from tracer.file(path, found[0] if found else None, args.method)

    with (
        contextlib.closing(Tracer(Index(args.index), _detector)) as tracer,
        batch.folder_and_inputs(args) as (folder, inputs),
        TraceReport(folder, inputs, tracer.index, args.method) as report,
    ):
        status = batch.each(inputs.files, lambda path: report.add_input(path, results(path)))
    found = sum(any(c["verified"] for c in e["host"] + e["donor"]) for e in report.inputs)
    print(f"{found} of {len(inputs.files)} files have a verified source. See {args.out / PAGE}")
    return status
