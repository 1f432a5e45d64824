"""Splices with known sources, for tuning retrieval without touching CASIA's own.

    python -m benchmarks.splices photos ORIGINALS --out FOLDER [--count N]
    python -m benchmarks.splices blots ORIGINALS --out FOLDER [--count N]
    python -m benchmarks.splices localizer PICTURES…

The first two write spliced/, masks/ and truth.csv. The last trains the DCT localizer's SVM.
"""

import argparse
import csv
import io
from pathlib import Path

import cv2
import numpy as np
import safetensors.numpy
from PIL import Image
from sklearn.svm import LinearSVC

from urn_jax.core.images import Mask, Pixels, encode_png, image_files, read_image
from urn_jax.core.planes import smooth
from urn_jax.data import degradations
from urn_jax.data.forge import publication, splicing
from urn_jax.data.forge.tools import Rng, between, blend, log_uniform, pick
from urn_jax.retrieval.hybrid import double_jpeg


def pasted(rng: Rng, host: Pixels, donor: Pixels) -> tuple[Pixels, Mask]:
    """A lasso of 0.6% to 70% of the host, perhaps mirrored, resized, stretched and rotated."""
    height, width = host.shape[:2]
    radius = (log_uniform(rng, 0.006, 0.7) * height * width / np.pi) ** 0.5
    angles, aspect = np.linspace(0, 2 * np.pi, 40, endpoint=False), log_uniform(rng, 0.6, 1.6)
    reach = radius * (1 + sum(rng.normal(0, 0.13) * np.sin(k * angles + k) for k in (2, 3, 5)))
    centre = rng.uniform(0.2, 0.8, 2) * (width, height)
    rim = centre + np.stack([np.cos(angles) * aspect, np.sin(angles) / aspect], 1) * reach[:, None]
    mask = cv2.fillPoly(np.zeros((height, width), np.uint8), [rim.astype(np.int32)], 1)
    scales = np.full(2, log_uniform(rng, 0.4, 1.4) if rng.random() < 0.6 else 1.0)
    scales[0] *= log_uniform(rng, 0.8, 1.25) if rng.random() < 0.2 else 1
    donor = cv2.resize(donor, None, None, *scales, cv2.INTER_AREA)[:, :: pick(rng, (1, 1, -1))]
    # Forgers cut out objects, so the busier of a few places is taken.
    places = rng.uniform(0.25, 0.75, (3, 2)) * donor.shape[1::-1]
    place = max(places.astype(int), key=lambda p: donor[p[1] - 12 :, p[0] - 12 :][:24, :24].std())
    turn = cv2.getRotationMatrix2D(
        place.astype(float), rng.normal(0, 25) * (rng.random() < 0.15), 1
    )
    turn[:, 2] += centre.round() - place
    moved = cv2.warpAffine(donor.copy(), turn, (width, height), flags=cv2.INTER_CUBIC)
    mask &= cv2.warpAffine(np.ones(donor.shape[:2], np.uint8), turn, (width, height), flags=0)
    alpha = smooth(mask.astype(np.float32), rng.uniform(0.3, 1.2))
    return degradations.to_uint8(blend(host.astype(np.float32), moved, alpha)), mask > 0


def lanes(rng: Rng, host: Pixels, donor: Pixels) -> tuple[Pixels, Mask]:
    """The host's right-hand lanes replaced by some of the donor's, and then published."""
    host, donor = (cv2.cvtColor(p, cv2.COLOR_RGB2GRAY).astype(np.float32) for p in (host, donor))
    height, width = host.shape
    scale = 1.001 * max(rng.uniform(1, 1.2) * height / len(donor), 0.5 * width / donor.shape[1])
    donor = cv2.resize(donor, None, None, scale, scale, cv2.INTER_AREA if scale < 1 else 2)
    cut, top = between(rng, 0.55 * width, 0.7 * width), (len(donor) - height) // 2
    # Nobody pastes empty lanes, so the busiest of a few places is taken.
    lefts = [between(rng, 0, donor.shape[1] - width + cut) for _ in range(4)]
    left = max(lefts, key=lambda x: donor[:, x : x + width - cut].std())
    layer, region = host.copy(), np.zeros(host.shape, np.uint8)
    layer[:, cut:], region[:, cut:] = donor[top : top + height, left : left + width - cut], 1
    layer[:, cut:] += splicing.background(host) - splicing.background(donor)
    picture, _ = splicing.paste(rng, host, splicing.Splice(layer, region))
    zoom = log_uniform(rng, max(0.7, 20 / height), max(1.4, 20 / height))
    shape = round(zoom * height), round(zoom * width)
    mask = cv2.resize(region, shape[::-1], interpolation=cv2.INTER_NEAREST) > 0
    return publication.publish(rng, picture, shape)[0], mask


def write_set(args: argparse.Namespace) -> None:
    rng, paths = np.random.default_rng(args.seed), image_files(args.folders[0])
    rows = [("name", "host", "donor")]
    for folder in ("spliced", "masks"):
        (args.out / folder).mkdir(parents=True)
    for number in range(args.count):
        host = pick(rng, paths)
        # A blot's donor is another panel of the same paper, as a forger would have to hand.
        others = [path for path in paths if path != host]
        sources = host, pick(rng, [path for path in others if path.parent == host.parent] or others)
        image, mask = (pasted if args.task == "photos" else lanes)(rng, *map(read_image, sources))
        name = f"{number:04d}"
        if args.task == "photos":
            Image.fromarray(image).save(
                args.out / f"spliced/{name}.jpg", quality=between(rng, 65, 95)
            )
        else:
            (args.out / f"spliced/{name}.png").write_bytes(encode_png(image))
        (args.out / f"masks/{name}.png").write_bytes(encode_png(mask))
        rows.append((name, *(str(path.relative_to(args.folders[0])) for path in sources)))
    with open(args.out / "truth.csv", "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)


def train_localizer(args: argparse.Namespace) -> None:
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
    parser.add_argument("task", choices=("photos", "blots", "localizer"))
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--out", type=Path)
    parser.add_argument("--count", type=int, default=400)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    (train_localizer if args.task == "localizer" else write_set)(args)


if __name__ == "__main__":
    main()
