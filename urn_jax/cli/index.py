"""Index images and documents, so that `urn trace` can find originals among them."""

import argparse
from pathlib import Path

from urn_jax.cli import batch
from urn_jax.core.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", metavar="FOLDER", help="folders, images or documents")
    parser.add_argument("--index", required=True, type=Path, help="a folder, made or updated")
    parser.epilog = "Run it again to add new files, update changed ones and drop deleted ones."


def run(args: argparse.Namespace) -> int:
    from urn_jax.documents.inputs import find_inputs
    from urn_jax.retrieval.index import collection
    from urn_jax.retrieval.index.writer import writing

    changed = []

    def refresh(path: str) -> str | None:
        try:
            changed.append(collection.refresh(writer, path))
        except InputError as error:
            return str(error)
        return None

    with writing(args.index) as writer:
        status = batch.each(find_inputs(args.paths).files, refresh)
        deleted = collection.forget_deleted(writer, args.paths)
        index = writer.commit(batch.progress)
    print(
        f"{args.index}: {len(index):,} pictures. Files: {sum(changed):,} new or changed, "
        f"{changed.count(False):,} unchanged, {deleted:,} deleted"
    )
    return status
