"""Cuts out the places where weights raise an alarm in pristine panels, as sources for the forge.

    python -m tools.hard_negatives PANELS --out FOLDER [--weights WORKDIR]

PANELS has a sub-folder for each training paper. Look at every window, and delete those that show a
real seam, with their panels. Then add FOLDER to `forge.panels`. Each paper's windows count as a
paper of their own, so the forge draws them far more often than it drew their panels.
"""

import argparse
from pathlib import Path

import numpy as np

from urn_jax import Detector, read_image, runtime
from urn_jax.core.boxes import Box
from urn_jax.core.images import encode_png, image_files

# A false alarm, or nearly one: about one published panel in twenty reaches this image logit.
ALARMING = 0.5
# Half the window's columns and rows. It is a little larger than a training crop.
REACH = 112, 40


def window(probability: np.ndarray) -> Box:
    """The surroundings of a map's peak."""
    row, column = map(int, np.unravel_index(probability.argmax(), probability.shape))
    return Box(column, row, column, row).grown(*REACH) & Box.around(probability)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("panels", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--weights")
    args = parser.parse_args()
    runtime.tune_process()
    detector = Detector.load(args.weights)
    for path in image_files(args.panels):
        found = detector(pixels := read_image(path))
        if found.logit > ALARMING:
            paper = path.relative_to(args.panels).parts[0]
            target = args.out / f"{paper}-hard" / f"{path.stem}.png"
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(encode_png(window(found.probability).of(pixels)))
            print(f"{found.logit:5.1f} {target}")


if __name__ == "__main__":
    main()
