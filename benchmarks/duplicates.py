"""The reuse check: what it finds, what it claims wrongly, and how long it takes.

    python -m benchmarks.duplicates planted FIGURES LABELS.csv --out FOLDER [--count N]
    python -m benchmarks.duplicates papers FOLDER --out FOLDER
    python -m benchmarks.duplicates speed PAPERS --out FOLDER [--panels N]
        [--indexed N --archive FILE...]

`planted` plants duplicates in pairs of labelled figures, saves those as JPEG 75 to 95, and runs
`urn detect` on them. `papers` runs it on each unaltered paper and counts the claims, which are then
to be looked at in the reports. `speed` times the check alone on the papers' first panels, by
themselves and against an index that `tools/archives.py` makes from the panels of other files.
"""

import argparse
import collections
import contextlib
import csv
import io
import itertools
import json
import resource
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from tools import archives
from tools.planting import CLONES, COPIES, Place, Plant, plants
from urn_jax import Detector, cli
from urn_jax.core.boxes import Box
from urn_jax.core.images import read_image
from urn_jax.retrieval.pictures import objection, pictures_in
from urn_jax.screening.checks.reuse import ReuseCheck
from urn_jax.screening.pages import split_pages
from urn_jax.screening.screen import screening

Json = dict[str, Any]


def detect(paths: Sequence[Path], out: Path) -> list[Json]:
    with contextlib.redirect_stdout(io.StringIO()):
        status = cli.main(["detect", *map(str, paths), "--out", str(out)])
    if status > 1:
        raise SystemExit(status)
    return json.loads((out / "results.json").read_text())["inputs"]


def reuses(inputs: list[Json]) -> list[Json]:
    found = ({**each, "path": entry["path"]} for entry in inputs for each in entry["observations"])
    return [each for each in found if each["kind"] == "reuse"]


def links(claim: Json, plant: Plant) -> bool:
    """Whether each end of a claim lies mostly in one of a plant's places, or covers most of it."""

    def is_at(end: Json, place: Place) -> bool:
        box = Box(*end["region" if plant.row in CLONES else "box"])
        shared = (box & place.box).area
        return Path(end["path"]).name == place.name and shared > min(box.area, place.box.area) / 2

    orders = itertools.permutations(plant[1:])
    return any(is_at(claim, here) and is_at(claim["other"], there) for here, there in orders)


def planted(args: argparse.Namespace) -> None:
    rng, labels = np.random.default_rng(args.seed), collections.defaultdict(list)
    with open(args.labels, newline="", encoding="utf-8") as file:
        for figure, *edges, kind in itertools.islice(csv.reader(file), 1, None):
            labels[figure] += [(Box(*map(int, edges)), kind)] if kind else []
    wanted, outcomes = collections.Counter(dict.fromkeys(COPIES | CLONES, args.count)), []
    for number in range(100 * args.count):
        names = rng.choice(list(labels), 2, replace=False)
        if sum(len(labels[name]) for name in names) < 8 or not +wanted:
            continue
        figures = {f"{i}.jpg": read_image(args.folder / n).copy() for i, n in enumerate(names)}
        places = [
            Place(name, pixels, *label)
            for (name, pixels), original in zip(figures.items(), names, strict=True)
            for label in labels[original]
        ]
        # A run costs the same however few it holds.
        if len(made := list(plants(rng, places, wanted))) < min(3, len(+wanted) // 2 + 1):
            continue
        (folder := args.out / str(number)).mkdir(parents=True)
        for name, pixels in figures.items():
            Image.fromarray(pixels).save(folder / name, quality=int(rng.integers(75, 96)))
        claims = reuses(detect([folder / name for name in figures], folder / "report"))
        for plant in made:
            found = [claim for claim in claims if links(claim, plant) and not claim["expected"]]
            outcomes.append((plant.row, bool(found), any(claim["verified"] for claim in found)))
            wanted[plant.row] -= 1
            if not found:
                print(
                    "Missed:", folder, plant.row, *(f"{p.name} {tuple(p.box)}" for p in plant[1:])
                )
    print("| Planted | Count | Linked | Verified |\n|---|---|---|---|")
    for row in [*COPIES, *CLONES, "All"]:
        own = np.reshape([each[1:] for each in outcomes if row in (each[0], "All")], (-1, 2))
        print(f"| {row} | {len(own)} | {own[:, 0].sum()} | {own[:, 1].sum()} |")


def papers(args: argparse.Namespace) -> None:
    total = collections.Counter[str]()
    for path in sorted(args.folder.iterdir()):
        (entry,) = inputs = detect([path], args.out / path.name)
        counts = collections.Counter(
            claim["expected"] or ("verified" if claim["verified"] else "unverified")
            for claim in reuses(inputs)
        )
        counts["panels"] = len(entry["panels"]) + len(entry["other_panels"])
        print(path.name, dict(counts), flush=True)
        total += counts
    print("In all:", dict(total))


def speed(args: argparse.Namespace) -> None:
    index = args.out / f"index-{args.indexed}" if args.indexed else None
    if index and not index.exists():
        if not args.archive:
            raise SystemExit(f"{index} does not exist, and no --archive is given to make it from")
        pictures = (each for path in args.archive for each in pictures_in(path, split_figures=True))
        archives.build(index, [p.pixels for p in pictures if not objection(p.pixels)], args.indexed)
        print("Built the index. Run this again, so that the memory is the check's alone.")
    pages = (page for path in sorted(args.folder.iterdir()) for page in split_pages(str(path)))
    with screening(Detector.load(), checks=[ReuseCheck], index=index) as run:
        panels = 0
        while panels < args.panels and (page := next(pages, None)):
            panels += sum(len(figure.panels) for figure in page.figures)
            list(run.pages(page.path, iter([page])))
        wall, cpu = time.perf_counter(), time.process_time()
        found = list(run.finish())
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print(f"{panels} panels, {len(found)} findings: {wall:.1f} s, {cpu:.1f} CPU s, {peak:.1f} GB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    tasks = {"planted": planted, "papers": papers, "speed": speed}
    parser.add_argument("task", choices=tasks)
    parser.add_argument("folder", type=Path)
    parser.add_argument("labels", type=Path, nargs="?")
    parser.add_argument("--out", required=True, type=Path)
    parser.add_argument("--count", type=int, default=20, help="of each kind of duplicate")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--panels", type=int, default=150)
    parser.add_argument("--indexed", type=int, default=0)
    parser.add_argument("--archive", nargs="+", default=())
    args = parser.parse_args()
    tasks[args.task](args)


if __name__ == "__main__":
    main()
