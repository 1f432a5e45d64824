"""Scores the panel splitter against labelled boxes, or trains its classifier of kinds.

    python -m benchmarks.panels score FIGURES benchmarks/labels/test_blots.csv
    python -m benchmarks.panels train FIGURES benchmarks/labels/train_panels.csv \\
        [--blots FOLDER] [--photos FOLDER]
    python -m benchmarks.panels cut FIGURES benchmarks/labels/train_panels.csv --out FOLDER

FIGURES has a sub-folder for each paper. `cut` writes the blots out as sources for the forge.
"""

import argparse
import collections
import csv
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import safetensors.numpy
from sklearn.metrics import confusion_matrix
from sklearn.model_selection import GroupKFold
from sklearn.neural_network import MLPClassifier

from urn_jax.core.boxes import Box
from urn_jax.core.images import Pixels, encode_png, image_files, read_image
from urn_jax.data.degradations import to_uint8
from urn_jax.data.forge import Forge, Library, publication
from urn_jax.data.forge.tools import log_uniform
from urn_jax.panels import kinds
from urn_jax.panels.split import Panel, split

COPIES = 4
MEMBERS = 5


def labelled(args: argparse.Namespace) -> Iterator[tuple[Path, Pixels, list[Panel]]]:
    panels = collections.defaultdict(list)
    with open(args.labels, newline="", encoding="utf-8") as file:
        for row in csv.DictReader(file):
            box = Box(*(int(row[key]) for key in Box._fields))
            panels[args.figures / row["figure"]].append(Panel(box, row.get("kind", "blot")))
    for path in image_files(args.figures):
        yield path, read_image(path), panels[path]


def score(args: argparse.Namespace) -> None:
    found, are_blots = [], []
    for _, figure, panels in labelled(args):
        truth = [panel.box for panel in panels if panel.kind == "blot"]
        said = [panel.box for panel in split(figure) if panel.kind == "blot"]
        found += [any(box.iou(other) >= 0.7 for other in said) for box in truth]
        are_blots += [sum((box & other).area for other in truth) >= box.area / 2 for box in said]
    print(f"Blots found at IoU 0.7: {sum(found)} of {len(found)} ({np.mean(found):.1%})")
    print(
        f"Scored and truly a blot: {sum(are_blots)} of {len(are_blots)} ({np.mean(are_blots):.1%})"
    )


def cut(args: argparse.Namespace) -> None:
    for path, figure, panels in labelled(args):
        for number, (box, kind) in enumerate(panels):
            if kind == "blot" and box.width >= 50 and box.height >= 18:
                target = args.out / path.parent.name / f"{path.stem}-{number}.png"
                target.parent.mkdir(parents=True, exist_ok=True)
                target.write_bytes(encode_png(box.grown(-1, -1).of(figure)))


def republished(rng: np.random.Generator, pixels: Pixels) -> Pixels:
    scale = min(log_uniform(rng, 0.6, 3.5), 800 / max(pixels.shape))
    height, width = (max(round(scale * side), 10) for side in pixels.shape[:2])
    if rng.random() < 0.3:
        grain = rng.normal(0, log_uniform(rng, 1, 6), pixels.shape[:2])
        pixels = to_uint8(pixels + grain[..., None])
    pixels = publication.resample(rng, np.ascontiguousarray(pixels), (height, width))
    if rng.random() < 0.3:
        pixels = pixels.mean(-1, keepdims=True).astype(np.uint8).repeat(3, -1)
    return publication.compress(rng, pixels)[0] if rng.random() < 0.6 else pixels


def examples(args: argparse.Namespace) -> Iterator[tuple[Pixels, str, str, bool]]:
    """Each picture, its kind, its paper, and whether it is a labelled panel as published."""
    rng = np.random.default_rng(0)
    for path, figure, panels in labelled(args):
        for box, kind in panels:
            yield box.of(figure), kind, path.parent.name, True
            for _ in range(COPIES if kind != "graphic" else COPIES // 2):
                yield republished(rng, box.of(figure)), kind, path.parent.name, False
    for kind, library in (
        ("blot", Library.from_folders(args.blots)),
        ("photo", Library.from_folders((), args.photos)),
    ):
        forge = Forge(library, drawn=0.3 * (kind == "blot"))
        for _ in range(3 * len(library.files) + 200 * bool(library.files)):
            made = forge.draw(rng)
            image = made.example.image
            yield republished(rng, image) if rng.random() < 0.5 else image, kind, made.paper, False


def fit(described: np.ndarray, labels: np.ndarray) -> dict[str, np.ndarray]:
    """Several networks as one wide one, with the standardisation folded in."""
    mean, deviation = described.mean(0), described.std(0)
    members = [
        MLPClassifier((48,), alpha=0.3, max_iter=120, random_state=seed).fit(
            (described - mean) / deviation, labels
        )
        for seed in range(MEMBERS)
    ]
    hidden = np.hstack([m.coefs_[0] for m in members]) / deviation[:, None]
    layers = {
        "hidden": hidden,
        "hidden_bias": np.hstack([m.intercepts_[0] for m in members]) - mean @ hidden,
        "out": np.vstack([m.coefs_[1] for m in members]) / MEMBERS,
        "out_bias": np.mean([m.intercepts_[1] for m in members], 0),
    }
    return {name: np.ascontiguousarray(array, np.float32) for name, array in layers.items()}


def train(args: argparse.Namespace) -> None:
    rows = [
        (kinds.describe(x), kinds.KINDS.index(kind), *rest) for x, kind, *rest in examples(args)
    ]
    described, labels, papers, real = map(np.array, zip(*rows, strict=True))
    held_out = np.zeros_like(labels)
    for known, new in GroupKFold(4).split(described, labels, papers):
        layers = fit(described[known], labels[known])
        held_out[new] = kinds.probabilities(described[new], layers).argmax(-1)
    print(f"On papers held out. Rows are labels, columns are answers: {', '.join(kinds.KINDS)}")
    print(confusion_matrix(labels[real], held_out[real]))
    safetensors.numpy.save_file(fit(described, labels), kinds.CLASSIFIER)


def main() -> None:
    tasks = {"score": score, "train": train, "cut": cut}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=tasks)
    parser.add_argument("figures", type=Path)
    parser.add_argument("labels", type=Path)
    parser.add_argument("--blots", action="append", default=[])
    parser.add_argument("--photos", action="append", default=[])
    parser.add_argument("--out", type=Path)
    args = parser.parse_args()
    tasks[args.task](args)


if __name__ == "__main__":
    main()
