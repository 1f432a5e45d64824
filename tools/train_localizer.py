"""Trains the DCT localizer's SVM on splices of any pictures, and writes it into the package.

python -m tools.train_localizer FOLDER…
"""

import argparse
import io
from pathlib import Path

import cv2
import numpy as np
import safetensors.numpy
from PIL import Image
from sklearn.svm import LinearSVC

from tools.pasting import pasted
from urn_jax.core.images import Pixels, image_files, read_image
from urn_jax.data import degradations
from urn_jax.data.forge.tools import between, pick
from urn_jax.retrieval.hybrid import double_jpeg


def train(args: argparse.Namespace) -> None:
    rng, features, labels = np.random.default_rng(args.seed), [], []
    folders = [[read_image(path) for path in image_files(folder)] for folder in args.folders]

    def window() -> Pixels:
        size = np.array((384, 256)) * rng.uniform(1, 1.5)
        return cv2.resize(pick(rng, pick(rng, folders)), size.astype(int), None, 0, 0, 3)[
            :256, :384
        ]

    for _ in range(args.count):
        first = between(rng, 50, 90)
        image, mask = pasted(rng, degradations.jpeg(window(), first), window())
        Image.fromarray(image).save(
            file := io.BytesIO(), "JPEG", quality=between(rng, first + 5, 98)
        )
        tables = Image.open(file).quantization
        steps = np.reshape([tables[i] for i in (0, 1, 1)], (3, 8, 8))
        quantisation = double_jpeg.Quantisation(steps, (2, 2))
        blocks = double_jpeg.block_features(read_image(file.getvalue()), quantisation)
        if blocks is not None:
            features.append(blocks.reshape(-1, blocks.shape[-1])[::5])
            labels.append(mask[4::8, 4::8].ravel()[::5])
    svm = LinearSVC(class_weight={0: 1, 1: 2}).fit(np.vstack(features), np.hstack(labels))
    arrays = {"weights": svm.coef_[0].copy(), "bias": svm.intercept_.copy()}
    safetensors.numpy.save_file(arrays, double_jpeg.CLASSIFIER)
    print(f"Trained on the {len(features)} of {args.count} splices that show periods")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path, help="each is drawn from equally often")
    parser.add_argument("--count", type=int, default=400)
    parser.add_argument("--seed", type=int, default=0)
    train(parser.parse_args())


if __name__ == "__main__":
    main()
