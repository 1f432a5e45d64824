"""Scores the panel finder.

    python -m benchmarks.panels figures FIGURES benchmarks/labels/test.csv [--sheets FOLDER]
    python -m benchmarks.panels whole FOLDER... [--match GLOB]

`figures` compares with labelled boxes. `whole` is for images that are each one blot or gel.
"""

import argparse
import collections
import statistics
import time
from collections.abc import Iterator
from pathlib import Path

import cv2

from tools.panels.labels import UNSURE, Boxes, read_labels
from urn_jax.core.boxes import Box
from urn_jax.core.images import Pixels, encode_png, image_files, read_image
from urn_jax.panels.finder import SHIPPED, Layout, Panel, find_panels, is_blot
from urn_jax.runtime import tune_process

IOU = 0.7
_COLOURS = {"blot": (255, 0, 0), "micrograph": (0, 200, 0), "photograph": (255, 0, 255)}

Outcomes = Iterator[tuple[str, bool]]


def against_labels(truth: Boxes, panels: list[Panel]) -> Outcomes:
    """One outcome for each labelled and each found panel, under the name of its measure.

    A panel counts as found only if blots are told from the rest, since only blots are scored for
    splices. A found panel is right if half of it lies on labelled panels of that sort.
    """
    for box, kind in (label for label in truth if label[1] != UNSURE):
        said = [panel.kind for panel in panels if box.iou(panel.box) >= IOU]
        found = any((name == "blot") == (kind == "blot") for name in said)
        yield f"Found: {kind}", found
        if kind != "blot":
            yield "Found: all but blots", found
            yield f"Found and named exactly: {kind}", kind in said
    for box, kind in panels:
        if sum((box & other).area for other, name in truth if name == UNSURE) < box.area / 2:
            alike = (other for other, name in truth if (name == "blot") == (kind == "blot"))
            right = sum((box & other).area for other in alike) >= box.area / 2
            yield f"Right: {'blots' if kind == 'blot' else 'other panels'}", right


def outlined(figure: Pixels, layout: Layout) -> Pixels:
    """Flow plots are blue, and unclaimed parts orange."""
    figure, line = figure.copy(), 1 + max(figure.shape) // 500
    for box, kind in layout.panels:
        cv2.rectangle(figure, box[:2], box[2:], _COLOURS.get(kind, (0, 120, 255)), line)
    for box in layout.unclaimed:
        cv2.rectangle(figure, box[:2], box[2:], (255, 160, 0), line)
    return figure


def figures(args: argparse.Namespace) -> Outcomes:
    seconds = []
    for path, truth in read_labels(args.figures, args.labels):
        figure, start = read_image(path), time.perf_counter()
        layout = find_panels(figure, args.weights)
        seconds.append(time.perf_counter() - start)
        yield from against_labels(truth, layout.panels)
        listed = [*(panel.box for panel in layout.panels), *layout.unclaimed]
        for box in (box for box, kind in truth if kind != UNSURE):
            shown = sum((box & other).area for other in listed)
            yield "Half in panels or in unclaimed parts", shown >= box.area / 2
        if args.sheets:
            args.sheets.mkdir(parents=True, exist_ok=True)
            target = args.sheets / f"{path.parent.name}-{path.stem}.png"
            target.write_bytes(encode_png(outlined(figure, layout)))
    print(f"Median time for a figure: {statistics.median(seconds):.2f} s")


def whole(args: argparse.Namespace) -> Outcomes:
    for path in (p for folder in args.folders for p in image_files(folder) if p.match(args.match)):
        image = read_image(path)
        panels, frame = find_panels(image, args.weights).panels, Box.around(image)
        blots = [panel.box for panel in panels if panel.kind == "blot"]
        yield "One blot, whole", len(panels) == len(blots) == 1 and blots[0].iou(frame) >= IOU
        rest = sum(panel.box.area for panel in panels if panel.kind != "blot")
        yield "Taken as a gel", sum(box.area for box in blots) > max(rest, frame.area / 4)
        yield "A blot, by `is_blot`", is_blot(image, args.weights)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--weights", type=Path, default=SHIPPED)
    tasks = parser.add_subparsers(required=True)
    task = tasks.add_parser("figures")
    task.add_argument("figures", type=Path)
    task.add_argument("labels", type=Path)
    task.add_argument("--sheets", type=Path, help="write each figure here, with its boxes")
    task.set_defaults(run=figures)
    task = tasks.add_parser("whole")
    task.add_argument("folders", type=Path, nargs="+")
    task.add_argument("--match", default="*", help="only files with such names")
    task.set_defaults(run=whole)
    args = parser.parse_args()

    tune_process()
    measures = collections.defaultdict(list)
    for name, outcome in args.run(args):
        measures[name].append(outcome)
    for name, outcomes in sorted(measures.items()):
        print(f"{name}: {sum(outcomes)} of {len(outcomes)} ({sum(outcomes) / len(outcomes):.1%})")


if __name__ == "__main__":
    main()
