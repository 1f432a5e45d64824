"""Writes a fixed set of edited and pristine panels, by a script that shares no code with the forge.

    python -m benchmarks.edits PANELS --out FOLDER [--rounds 1] [--seed 0]

PANELS has a sub-folder for each paper. In each round, every panel is edited in each of eight ways,
and left pristine four times. A join is the least visible of a dozen tries. Every image is then
resampled, and most are saved as JPEG. FOLDER gets `test.txt`, `origins.csv`, images and masks.
"""

import argparse
import csv
import io
from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from urn_jax.core.images import image_files, read_image

Rng = np.random.Generator
Edited = tuple[np.ndarray, np.ndarray]
"""A grey picture as floats, and True where its pixels were replaced."""

TRIES = 12
PRISTINE = 4
LONGEST, SHORTEST = 560, 24
# A smaller step, in grey levels, is lost when the picture is rounded to 8 bits.
LEAST_STEP = 1.0
# An edit that changes no pixel by this much would mislead no reader.
LEAST_CHANGE = 25


def image_of(array: np.ndarray) -> Image.Image:
    return Image.fromarray(array.round().clip(0, 255).astype(np.uint8))


def rim(region: np.ndarray, width: int = 3) -> np.ndarray:
    image = image_of(255.0 * region)
    grown, shrunk = (image.filter(f(width)) for f in (ImageFilter.MaxFilter, ImageFilter.MinFilter))
    return np.asarray(grown) != np.asarray(shrunk)


def laid(rng: Rng, host: np.ndarray, donor: np.ndarray, region: np.ndarray) -> Edited:
    """A quarter of all seams are feathered."""
    radius = rng.uniform(0.5, 1.2) if rng.random() < 0.25 else 0
    alpha = np.asarray(image_of(255.0 * region).filter(ImageFilter.GaussianBlur(radius))) / 255
    return host + alpha * (donor - host), region


def subtlest(rng: Rng, attempt: Callable[[], tuple[np.ndarray, ...]]) -> Edited | None:
    """`attempt` gives a host, a donor and a region."""
    tried = [attempt() for _ in range(TRIES)]
    steps = [np.abs(host - donor)[rim(region)].mean() for host, donor, region in tried]
    shown = [(step, number) for number, step in enumerate(steps) if step >= LEAST_STEP]
    return laid(rng, *tried[min(shown)[1]]) if shown else None


def fitted(other: np.ndarray, host: np.ndarray) -> np.ndarray:
    donor = np.asarray(image_of(other).resize(host.shape[::-1], Image.Resampling.BICUBIC), float)
    return (donor + np.median(host) - np.median(donor)).clip(0, 255)


def past(rng: Rng, shape: tuple[int, ...]) -> np.ndarray:
    return np.broadcast_to(np.arange(shape[1]) >= shape[1] * rng.uniform(0.2, 0.8), shape)


def vsplice(rng: Rng, host: np.ndarray, other: np.ndarray) -> Edited | None:
    donor = fitted(other, host)
    return subtlest(rng, lambda: (host, donor, past(rng, host.shape)))


def vremove(rng: Rng, host: np.ndarray, other: np.ndarray) -> Edited | None:
    def attempt() -> tuple[np.ndarray, ...]:
        gone = int(host.shape[1] * rng.uniform(0.1, 0.35))
        return host[:, :-gone], host[:, gone:], past(rng, host[:, gone:].shape)

    return subtlest(rng, attempt)


def by_rows(edit: Callable[..., Edited | None]) -> Callable[..., Edited | None]:
    def turned(rng: Rng, host: np.ndarray, other: np.ndarray) -> Edited | None:
        edited = edit(rng, host.T, other.T)
        return edited and (edited[0].T, edited[1].T)

    return turned


def selection(rng: Rng, shape: tuple[int, ...], centre: np.ndarray, size: np.ndarray) -> np.ndarray:
    image = Image.new("1", shape[::-1])
    draw = ImageDraw.Draw(image)
    corners = [*(centre - size / 2)[::-1], *(centre + size / 2)[::-1]]
    (draw.rectangle if rng.random() < 0.6 else draw.ellipse)(corners, fill=1)
    return np.asarray(image)


def free(rng: Rng, host: np.ndarray, other: np.ndarray) -> Edited | None:
    donor = fitted(other, host)

    def attempt() -> tuple[np.ndarray, ...]:
        size = host.shape * rng.uniform((0.35, 0.12), (0.8, 0.35))
        centre = rng.uniform(size / 2, host.shape - size / 2)
        return host, donor, selection(rng, host.shape, centre, size)

    return subtlest(rng, attempt)


def strength(picture: np.ndarray) -> np.ndarray:
    soft = np.asarray(image_of(picture).filter(ImageFilter.BoxBlur(2)), float)
    return np.abs(soft - np.median(soft))


def place(rng: Rng, among: np.ndarray) -> np.ndarray:
    return rng.choice(np.argwhere(among))


def band(rng: Rng, picture: np.ndarray) -> np.ndarray:
    return place(rng, (values := strength(picture)) >= np.quantile(values, 0.96))


def gap(rng: Rng, picture: np.ndarray) -> np.ndarray:
    return place(rng, (values := strength(picture)) <= np.quantile(values, 0.2))


def shifted(picture: np.ndarray, start: np.ndarray, end: np.ndarray) -> np.ndarray:
    (rows, columns), (top, left) = picture.shape, picture.shape + start - end
    padded = np.pad(picture, ((rows, rows), (columns, columns)), "symmetric")
    return padded[top : top + rows, left : left + columns]


def on_one_band(make: Callable[..., tuple[np.ndarray, np.ndarray]]) -> Callable[..., Edited | None]:
    """`make` gives a donor and where to take it. The first try that changes the blot is kept."""

    def edit(rng: Rng, host: np.ndarray, other: np.ndarray) -> Edited | None:
        for _ in range(TRIES):
            donor, centre = make(rng, host, other)
            height = min(rng.uniform(14, 36), 0.7 * len(host))
            size = np.array([height, min(height * rng.uniform(1.3, 3), 0.35 * host.shape[1])])
            region = selection(rng, host.shape, centre, size)
            change = np.abs(donor.clip(0, 255) - host)
            if change[region].max() > LEAST_CHANGE and change[rim(region)].mean() >= LEAST_STEP:
                return laid(rng, host, donor, region)
        return None

    return edit


@on_one_band
def pasted(rng: Rng, host: np.ndarray, other: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    source = host if rng.random() < 0.5 else fitted(other, host)
    centre = (band if rng.random() < 0.5 else gap)(rng, host)
    return shifted(source, band(rng, source), centre), centre


@on_one_band
def erased(rng: Rng, host: np.ndarray, other: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    centre, empty = band(rng, host), gap(rng, host)
    paint = np.full_like(host, host[tuple(empty)])
    return (paint if rng.random() < 0.5 else shifted(host, empty, centre)), centre


@on_one_band
def retoned(rng: Rng, host: np.ndarray, other: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    gain, level = rng.uniform(1.4, 2.2) ** rng.choice((-1, 1)), np.median(host)
    return level + gain * (host - level) + rng.normal(0, 5), band(rng, host)


WAYS = {
    **{edit.__name__: edit for edit in (vsplice, vremove, free)},
    "hsplice": by_rows(vsplice),
    "hremove": by_rows(vremove),
    "pasted": pasted,
    "erased": erased,
    "retoned": retoned,
}


def published(rng: Rng, picture: np.ndarray, region: np.ndarray) -> tuple[Image.Image, Image.Image]:
    """The image, and a band of 7 pixels along its seam."""
    size = np.rint(np.array(picture.shape[::-1]) * rng.uniform(0.65, 1.25)).astype(int).tolist()
    image = image_of(picture).resize(size, Image.Resampling(rng.integers(1, 4)))
    if rng.random() < 0.8:
        image.save(buffer := io.BytesIO(), "JPEG", quality=int(rng.integers(65, 96)))
        image = Image.open(buffer)
    region = np.asarray(image_of(1.0 * region).resize(size, Image.Resampling.NEAREST))
    return image, image_of(255.0 * rim(region, 7))


def panel(path: Path) -> np.ndarray:
    image = Image.fromarray(read_image(path)).convert("L")
    image.thumbnail((LONGEST, LONGEST))
    return np.asarray(image, float)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("panels", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--rounds", type=int, default=1)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    rng, lines, origins = np.random.default_rng(args.seed), [], [("image", "paper", "panel")]
    for folder in ("images", "masks"):
        (args.out / folder).mkdir(parents=True)
    panels = {p: x for p in image_files(args.panels) if min((x := panel(p)).shape) >= SHORTEST}
    for path in list(panels) * args.rounds:
        host = panels[path]
        others = [x for p, x in panels.items() if p.parent == path.parent and p != path]
        for way in [*WAYS, *["pristine"] * PRISTINE]:
            other = others[rng.integers(len(others))] if others else host[:, ::-1]
            edited = WAYS[way](rng, host, other) if way in WAYS else (host, 0 * host)
            if edited:
                name, (image, mask) = f"{len(lines):05d}_{way}.png", published(rng, *edited)
                image.save(args.out / "images" / name)
                if way in WAYS:
                    mask.save(args.out / "masks" / name)
                lines.append(
                    f"images/{name} " + (f"masks/{name} 1\n" if way in WAYS else "None 0\n")
                )
                origins.append((f"images/{name}", path.parent.name, path.stem))
    (args.out / "test.txt").write_text("".join(lines), encoding="utf-8")
    with open(args.out / "origins.csv", "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(origins)


if __name__ == "__main__":
    main()
