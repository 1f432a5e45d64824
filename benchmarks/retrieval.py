"""The tables and plots of Pham et al. for a CASIA folder, with our method beside theirs.

    urn index ORIGINALS --index INDEX
    python -m benchmarks.retrieval SPLICED MASKS --index INDEX --out FOLDER [--truth CSV]

The truth is a CSV with name, host and donor. Without one it is read from CASIA's file names, which
give the host and then the donor. The search itself sees pixels only.
"""

import argparse
import collections
import csv
import itertools
import re
import time
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from tqdm import tqdm

from urn_jax import Detector
from urn_jax.core import files
from urn_jax.core.images import Mask, image_files
from urn_jax.core.masks import read_mask
from urn_jax.matching import descriptors
from urn_jax.retrieval import tracing
from urn_jax.retrieval.index.reader import Index
from urn_jax.retrieval.pictures import pictures_in
from urn_jax.retrieval.search import Hit
from urn_jax.retrieval.tracer import METHODS, Tracer, fitted, query_for

DEPTHS = (1, 10, 50, 100)
SIZES = (0, 0.025, 0.05, 0.1, 0.2, 1)
NEVER = 10**6
Row = dict[str, Any]


def identity(path: str) -> str:
    """`Au_sec_0056.jpg` is `sec0056` in a splice's name. Other files are known by their stem."""
    found = re.fullmatch(r"Au_([a-z]+)_(\d+)", Path(path).stem)
    return f"{found[1]}{found[2]}" if found else Path(path).stem


def truths(args: argparse.Namespace) -> dict[str, list[str]]:
    if args.truth:
        with open(args.truth, newline="", encoding="utf-8-sig") as file:
            rows = list(csv.DictReader(file))
        return {row["name"]: [identity(row["host"]), identity(row["donor"])] for row in rows}
    named = {p.stem: re.findall(r"_([a-z]{3}\d{4,5})", p.stem) for p in image_files(args.spliced)}
    return {name: sources for name, sources in named.items() if len(set(sources)) == 2}


def overlap(found: Mask, truth: Mask) -> Row:
    """Eq. 7–9."""
    both, said, true = (int(mask.sum()) for mask in (found & truth, found, truth))
    return {"precision": both / (said or 1), "recall": both / true, "f1": 2 * both / (said + true)}


def measure(args: argparse.Namespace) -> list[Row]:
    index, rows = Index(args.index), []
    tracer, known = Tracer(index, Detector.load), truths(args)
    names = [identity(index.origin(i).path) if a else "" for i, a in enumerate(index.alive)]
    masks = {path.stem.removesuffix("_gt"): path for path in image_files(args.masks)}

    def place(matches: list[Hit], name: str) -> int:
        return next((n for n, match in enumerate(matches, 1) if names[match.entry] == name), NEVER)

    for path in tqdm([p for p in image_files(args.spliced) if p.stem in known], disable=None):
        picture, (host, donor) = next(pictures_in(str(path))), known[path.stem]
        # Some of version 2's masks have the wrong size.
        truth = fitted(read_mask(masks[path.stem]), picture.pixels)
        about = {"name": path.stem, "share": truth.mean(), "pixels": int(truth.sum())}
        about["keypoints"] = len(descriptors.sift(picture.pixels, truth).points)
        for method in args.methods:
            for given in (False, True):
                start = time.perf_counter()
                traced = tracer(picture, truth if given else None, method)
                row = {"method": method, "given": given, "seconds": time.perf_counter() - start}
                row |= {"host": place(traced.hosts, host), "donor": place(traced.donors, donor)}
                row["first"] = [(names[m.entry], m.verified) for m in traced.donors[:1]]
                rows.append({**about, **row, **overlap(traced.mask, truth)})
        if "ours" in args.methods:
            sources = [i for i, name in enumerate(names) if name in (host, donor)]
            query = query_for(picture, sources)
            region = fitted(truth, query.pixels)
            traced = tracing.trace(index, query, None, lambda r=region: tracing.Regions([r], ""))
            claims = [names[m.entry] for m in traced.hosts + traced.donors if m.verified]
            rows.append(
                {**about, "method": "absent", "given": False, "claims": sorted(set(claims))}
            )
    return rows


def recall(rows: list[Row], role: str, depth: int = 1) -> float:
    """Eq. 17."""
    return float(np.mean([row[role] <= depth for row in rows])) if rows else float("nan")


def tables(groups: dict[str, list[Row]], rows: list[Row]) -> str:
    def line(*cells: Any) -> str:
        shown = (
            f"{cell:.1%}".replace("nan%", "") if isinstance(cell, float) else str(cell)
            for cell in cells
        )
        return f"| {' | '.join(shown)} |"

    def heading(*cells: str) -> list[str]:
        return ["", line(*cells), line(*["---"] * len(cells))]

    roles = [(role, depth) for role in ("donor", "host") for depth in DEPTHS]
    lines = heading("Method", "Queries", *(f"{role} R@{depth}" for role, depth in roles), "Seconds")
    for name, group in groups.items():
        seconds = f"{np.mean([row['seconds'] for row in group]):.2f}" if group else ""
        lines.append(line(name, len(group), *(recall(group, *role) for role in roles), seconds))
    spans = list(itertools.pairwise(SIZES))
    lines += heading("Donor R@1 by region size", *(f"{a:.1%} to {b:.1%}" for a, b in spans))
    for name, group in groups.items():
        parts = ([row for row in group if a < row["share"] <= b] for a, b in spans)
        lines.append(line(name, *(recall(part, "donor") for part in parts)))
    lines += heading("Localizer", "Precision", "Recall", "F1")
    for name, key in (("DCT", "hybrid, own mask"), ("ours", "ours, own mask")):
        if group := groups.get(key):
            means = (
                float(np.mean([row[k] for row in group])) for k in ("precision", "recall", "f1")
            )
            lines.append(line(name, *means))
    absent = [row for row in rows if row["method"] == "absent"]
    claimed = [f"{row['name']}: {', '.join(row['claims'])}" for row in absent if row["claims"]]
    lines += [
        "",
        f"With the true sources left out, {len(claimed)} of {len(absent)} verify another:",
    ]
    return "\n".join(lines + claimed)


def plots(groups: dict[str, list[Row]], out: Path) -> None:
    figure = Figure((11, 4), layout="constrained")
    for axes, role in zip(figure.subplots(1, 2), ("host", "donor"), strict=True):
        for name, group in groups.items():
            if name.endswith("true mask"):
                axes.plot(
                    range(1, 101), [recall(group, role, n) for n in range(1, 101)], label=name
                )
        axes.set(title=role, xlabel="N", ylabel="R@N")
        axes.legend()
    figure.savefig(out / "recall.png")
    figure = Figure((6, 4.5), layout="constrained")
    axes, found = figure.subplots(), collections.defaultdict(list)
    pairs = zip(*(groups.get(f"{m}, true mask", ()) for m in ("zernike", "sift")), strict=False)
    for zernike, sift in pairs:
        who = ("neither", "Zernike", "SIFT", "both")[
            (zernike["donor"] == 1) + 2 * (sift["donor"] == 1)
        ]
        found[who].append((sift["pixels"], max(sift["keypoints"], 1)))
    for who, points in sorted(found.items()):
        axes.scatter(*zip(*points, strict=True), s=12, label=who)
        axes.legend(title="Donor first by")
    axes.set(xscale="log", yscale="log", xlabel="pixels in the region", ylabel="SIFT keypoints")
    figure.savefig(out / "regions.png")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("spliced", type=Path)
    parser.add_argument("masks", type=Path)
    parser.add_argument("--index", required=True)
    parser.add_argument("--out", required=True, type=Path)
    parser.add_argument("--truth")
    parser.add_argument("--methods", nargs="+", default=METHODS, choices=METHODS)
    args = parser.parse_args()
    rows, groups = measure(args), {}
    for method in args.methods:
        own, true = ([r for r in rows if (r["method"], r["given"]) == (method, g)] for g in (0, 1))
        groups[f"{method}, own mask"] = own
        groups[f"{method}, own mask, F1 > 0.7"] = [row for row in own if row["f1"] > 0.7]
        groups[f"{method}, true mask"] = true
    args.out.mkdir(parents=True, exist_ok=True)
    files.write_json(args.out / "rows.json", rows)
    plots(groups, args.out)
    print(tables(groups, rows))


if __name__ == "__main__":
    main()
