"""Index images and documents, so that `urn trace` can find originals among them."""

import argparse
import collections
from pathlib import Path

from urn_jax.cli import batch
from urn_jax.core.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="*", metavar="FOLDER", help="folders, images or documents")
    parser.add_argument("--index", required=True, type=Path, help="a folder, made or updated")
    parser.epilog = (
        "Run it again to add new files, follow changed and moved ones, and drop deleted ones. "
        "With no FOLDER, it only brings an index of an earlier release up to date."
    )


def run(args: argparse.Namespace) -> int:
    from urn_jax.documents.inputs import find_inputs
    from urn_jax.retrieval.index import collection
    from urn_jax.retrieval.index.reader import Index
    from urn_jax.retrieval.index.writer import writing

    inputs, states = find_inputs(args.paths), collections.Counter[str]()

    def refresh(path: str) -> str | None:
        try:
            states[collection.refresh(writer, path)] += 1
        except InputError as error:
            return str(error)
        return None

    if not args.paths:
        Index(args.index).close()  # With nothing to add, there must be one already.
    with writing(args.index) as writer:
        status = batch.each(inputs.files, refresh)
        deleted, kept = collection.forget_deleted(writer, args.paths, inputs.files)
        pictures = writer.commit(batch.progress)
    print(
        f"{args.index}: {pictures:,} pictures. Files: {states['changed']:,} new or changed, "
        f"{states['unchanged']:,} unchanged, {deleted:,} deleted, {states['moved']:,} moved"
    )
    if kept:
        print(f"Kept {kept:,} files whose folder is empty now, as a drive is that is not mounted.")
    if inputs.passed_over:
        path, reason = next(iter(inputs.passed_over.items()))
        print(f"Passed over {len(inputs.passed_over):,} files, such as {path}: {reason}.")
    return status
