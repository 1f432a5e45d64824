"""Writes the labelled panels of one kind out as files, by paper: sources for the forge.

python -m tools.panels.cut FIGURES benchmarks/labels/train.csv --out FOLDER [--kind blot]
"""

import argparse
from pathlib import Path

from tools.panels.labels import read_labels
from urn_jax.core.images import encode_png, read_image
from urn_jax.panels.canvas import KINDS

# A smaller panel has no room for a splice.
MIN_WIDTH, MIN_HEIGHT = 50, 18
# Takes off what blur has left of a frame.
INSET = 2


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("figures", type=Path)
    parser.add_argument("labels", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--kind", choices=KINDS, default="blot")
    args = parser.parse_args()
    for figure in read_labels(args.figures, args.labels):
        pixels = read_image(figure.path)
        for number, (box, kind) in enumerate(figure.boxes):
            if kind == args.kind and box.width >= MIN_WIDTH and box.height >= MIN_HEIGHT:
                target = args.out / figure.paper / f"{figure.path.stem}-{number}.png"
                target.parent.mkdir(parents=True, exist_ok=True)
                target.write_bytes(encode_png(box.grown(-INSET, -INSET).of(pixels)))


if __name__ == "__main__":
    main()
