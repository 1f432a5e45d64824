"""The model card's figures, for the weights in the package or a run of your own.

    python -m benchmarks.weights DATA [--weights WORKDIR] [--every 1] [--pristine PANELS]

DATA has a test.txt, and kinds of edit are read from the ends of its file names. The second table
shows each image in other forms; `--every N` takes only every Nth for that. `--pristine` adds the
share of real, unaltered panels that is flagged in each form.
"""

import argparse
import functools
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from tools.fixtures.manuscripts import Pdf, figure
from urn_jax import Detector, read_image, runtime
from urn_jax.core.images import Pixels, image_files
from urn_jax.data.degradations import jpeg
from urn_jax.data.lists import read_list
from urn_jax.data.samples import FileSample
from urn_jax.evaluation import bootstrap, protocol, scoring
from urn_jax.screening.checks.splice import Splice, SpliceCheck
from urn_jax.screening.screen import screening

Flagger = Callable[[Detector, Sequence[Pixels]], list[bool]]

PANELS_IN_A_FIGURE = 4
figures = functools.partial(protocol.figures, keys=("f1", "auc", "recall_at_2_percent"))


def after(change: Callable[[Pixels], Pixels]) -> Flagger:
    return lambda detector, images: [p.flagged for p in detector.map(map(change, images))]


def enlarged(times: float, image: Pixels) -> Pixels:
    size = round(times * image.shape[1]), round(times * image.shape[0])
    return np.asarray(Image.fromarray(image).resize(size, Image.Resampling.BICUBIC))


def in_a_pdf(detector: Detector, images: Sequence[Pixels]) -> list[bool]:
    """Each image is stacked with others in a figure, framed or not, and left to be found there."""
    pdf, places = Pdf(), []
    for first in range(0, len(images), PANELS_IN_A_FIGURE):
        page, boxes = figure(images[first : first + PANELS_IN_A_FIGURE])
        pdf.page(pdf.image(page, 20, 20, min(0.4, 560 / max(page.shape))))
        places.append(boxes)
    with tempfile.TemporaryDirectory() as folder, screening(detector, checks=[SpliceCheck]) as run:
        pages = run.file(pdf.save(Path(folder) / "splices.pdf"))
        flags = ([r.location.box for r in p.results if isinstance(r, Splice)] for p in pages)
        return [
            any((b & box).area > b.area / 2 for b in flagged)
            for flagged, boxes in zip(flags, places, strict=True)
            for box in boxes
        ]


FORMS: dict[str, Flagger] = {
    "as it is": after(lambda image: image),
    **{f"{n} times the size": after(functools.partial(enlarged, n)) for n in (1.5, 2, 3, 4)},
    "turned by 90°": after(np.rot90),
    "with a white margin": after(lambda x: np.pad(x, [[20], [20], [0]], constant_values=255)),
    "saved again as JPEG 75": after(lambda image: jpeg(image, 75, (3, 5))),
    "inside a figure": in_a_pdf,
}


def by_kind(detector: Detector, samples: Sequence[FileSample]) -> list[protocol.Row]:
    """All images with intervals that resample papers, and then each kind against the pristine."""
    outcomes = scoring.score(detector, samples).final
    draws = bootstrap.resamples([sample.group for sample in samples])
    resampled = [figures(detector, [outcomes[i] for i in draw]) for draw in draws]
    rows: list[protocol.Row] = [{"images": "all"}]
    for key, value in figures(detector, outcomes).items():
        low, high = bootstrap.interval([one[key] for one in resampled])
        rows[0][key] = f"{value:.3f} ({low:.2f}–{high:.2f})"
    ways = [sample.image.stem.rpartition("_")[2] for sample in samples]
    for way in sorted({w for w, sample in zip(ways, samples, strict=True) if sample.spliced}):
        some = [o for o, w in zip(outcomes, ways, strict=True) if w == way or not o.spliced]
        rows.append({"images": way, **figures(detector, some)})
    return rows


def by_form(
    detector: Detector, spliced: Sequence[Pixels], pristine: Sequence[Pixels]
) -> list[protocol.Row]:
    """`kept` is the share of the splices flagged as they are that is still flagged."""
    flags = {name: np.array(form(detector, [*spliced, *pristine])) for name, form in FORMS.items()}
    plain = flags["as it is"][: len(spliced)]
    return [
        {
            "form": name,
            "splices flagged": flagged[: len(spliced)].mean(),
            "kept": flagged[: len(spliced)][plain].mean(),
            f"of {len(pristine)} pristine": flagged[len(spliced) :].mean(),
        }
        for name, flagged in flags.items()
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--weights")
    parser.add_argument("--every", type=int, default=1)
    parser.add_argument("--pristine", type=Path)
    args = parser.parse_args()
    runtime.tune_process()
    detector, samples = Detector.load(args.weights), read_list(args.data / "test.txt")
    print(protocol.markdown(by_kind(detector, samples)), end="\n\n", flush=True)
    spliced, pristine = ([s.image for s in samples if s.spliced == label] for label in (1, 0))
    pristine = image_files(args.pristine) if args.pristine else pristine
    images = ([read_image(path) for path in paths[:: args.every]] for paths in (spliced, pristine))
    print(protocol.markdown(by_form(detector, *images)))


if __name__ == "__main__":
    main()
