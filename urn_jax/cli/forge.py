"""Write a fixed set of spliced and pristine panels, with list files, from pristine ones."""

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "folders", nargs="*", metavar="FOLDER", help="pristine blots, a sub-folder for each paper"
    )
    parser.add_argument("--out", required=True, type=Path, help="a new or empty folder")
    parser.add_argument("--microscopy", action="append", default=[], metavar="FOLDER")
    parser.add_argument("--count", type=int, default=1000, help="images in all (default: 1000)")
    parser.add_argument("--test", type=float, default=0.3, help="share for test.txt (default: 0.3)")
    parser.add_argument(
        "--regions", action="store_true", help="in microscopy, mark whole regions as RSIID does"
    )
    parser.add_argument("--seed", type=int, default=0)
    parser.epilog = "Without any folder, the blots are drawn."


def run(args: argparse.Namespace) -> int:
    if args.count < 4 or not 0 < args.test < 1 or args.seed < 0:
        args.parser.error("--count must be 4 or more, --test between 0 and 1, and --seed 0 or more")

    from tqdm import tqdm

    from urn_jax.data.forge import Library, export

    library = Library.from_folders(args.folders, args.microscopy)
    written = export.write_set(args.out, library, args.count, args.test, args.seed, args.regions)
    for _ in tqdm(written, total=args.count, unit="image", disable=None):
        pass
    print(f"Wrote {args.count} images. Train on them with --config.data.root={args.out}")
    return 0
