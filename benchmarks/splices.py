"""Splices with known sources, for tuning retrieval without touching CASIA's own.

    python -m benchmarks.splices photos ORIGINALS --out FOLDER [--count N]
    python -m benchmarks.splices blots ORIGINALS --out FOLDER [--count N]

Both write spliced/, masks/ and truth.csv.
"""

import argparse
import csv
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from tools.pasting import pasted
from urn_jax.core.images import Mask, Pixels, encode_png, image_files, read_image
from urn_jax.data.forge import pasting, publication
from urn_jax.data.forge.tools import Rng, background, between, log_uniform, pick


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
    layer[:, cut:] += background(host) - background(donor)
    picture, _ = pasting.paste(rng, host, pasting.Piece(layer, region))
    zoom = log_uniform(rng, max(0.7, 20 / height), max(1.4, 20 / height))
    shape = round(zoom * height), round(zoom * width)
    mask = cv2.resize(region, shape[::-1], interpolation=cv2.INTER_NEAREST) > 0
    return publication.publish(rng, picture, shape)[0], mask


def write_set(args: argparse.Namespace) -> None:
    rng, paths = np.random.default_rng(args.seed), image_files(args.originals)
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
        rows.append((name, *(str(path.relative_to(args.originals)) for path in sources)))
    with open(args.out / "truth.csv", "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=("photos", "blots"))
    parser.add_argument("originals", type=Path)
    parser.add_argument("--out", required=True, type=Path)
    parser.add_argument("--count", type=int, default=400)
    parser.add_argument("--seed", type=int, default=0)
    write_set(parser.parse_args())


if __name__ == "__main__":
    main()
