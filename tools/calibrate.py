"""Gives a trained stage 1 the views of `configs/compact.py`, and a threshold for real panels.

    python -m tools.calibrate WEIGHTS --pristine PANELS --spliced DATA --name NAME --out FILE

PANELS has a sub-folder of unaltered blots for each paper, none of which was trained on. They alone
set the threshold. The spliced images in DATA's `test.txt`, as `benchmarks.edits` writes it from
validation papers, set the scale of the score and the cut of the mask.
"""

import argparse
from pathlib import Path

from urn_jax import config, runtime
from urn_jax.core.images import image_files
from urn_jax.data.lists import read_list
from urn_jax.data.samples import FileSample
from urn_jax.detector.weights import Weights
from urn_jax.training.finishing import calibrated


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("weights")
    for folder in ("--pristine", "--spliced", "--out"):
        parser.add_argument(folder, type=Path, required=True)
    parser.add_argument("--name", required=True)
    args = parser.parse_args()
    runtime.tune_process()
    samples = [sample for sample in read_list(args.spliced / "test.txt") if sample.spliced]
    samples += [FileSample(p, False, paper=p.parent.name) for p in image_files(args.pristine)]
    settings = config.Settings.of(config.load("compact"))
    weights = Weights(settings, Weights.load(args.weights).stage1, name=args.name)
    weights = calibrated(weights, samples)
    args.out.write_bytes(weights.to_bytes())
    print(weights.calibration)


if __name__ == "__main__":
    main()
