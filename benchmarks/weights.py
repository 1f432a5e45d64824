"""The model card's figures, for the weights in the package or a run of your own.

    python -m benchmarks.weights DATA [--weights WORKDIR]

DATA has a test.txt. Kinds of splice are read from the ends of its file names.
"""

import argparse
import functools
import tempfile
from pathlib import Path

import numpy as np

from urn_jax import Detector, runtime
from urn_jax.data.degradations import jpeg
from urn_jax.data.lists import read_list
from urn_jax.data.samples import Example, FileSample
from urn_jax.evaluation import bootstrap, protocol, scoring
from urn_jax.screening.checks.splice import Splice, SpliceCheck
from urn_jax.screening.screen import screening

figures = functools.partial(protocol.figures, keys=("f1", "mcc", "auc", "recall_at_2_percent"))


def recompressed(quality: int, example: Example, number: int) -> Example:
    return example._replace(image=jpeg(example.image, quality, (3, 5)))


def found_in_a_pdf(detector: Detector, samples: list[FileSample]) -> float:
    """Each splice is stacked with others in a figure, framed or not. Is its panel flagged?"""
    from tools.fixtures.manuscripts import Pdf, figure

    pdf, places = Pdf(), []
    for start in range(4):
        for first in range(start, len(samples), 16):
            page, boxes = figure([s.load().image for s in samples[first : first + 16 : 4]])
            pdf.page(pdf.image(page, 20, 20, 0.4))
            places.append(boxes)
    with tempfile.TemporaryDirectory() as folder, screening(detector, checks=[SpliceCheck]) as run:
        pages = run.file(pdf.save(Path(folder) / "splices.pdf"))
        flags = ([r.location.box for r in p.results if isinstance(r, Splice)] for p in pages)
        hits = [
            any((b & box).area > b.area / 2 for b in flagged)
            for flagged, boxes in zip(flags, places, strict=True)
            for box in boxes
        ]
    return float(np.mean(hits))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--weights")
    parser.add_argument("--qualities", nargs="*", type=int, default=(90, 70, 50, 30))
    args = parser.parse_args()
    runtime.tune_process()
    detector, samples = Detector.load(args.weights), read_list(args.data / "test.txt")
    scored, draws = (
        scoring.score(detector, samples),
        list(bootstrap.resamples([s.panel for s in samples])),
    )
    rows, resampled = [], []
    for name, outcomes in zip(("stage 1", "both stages"), scored, strict=True):
        resampled.append([figures(detector, [outcomes[i] for i in draw]) for draw in draws])
        row = {"model": name}
        for key, value in figures(detector, outcomes).items():
            low, high = bootstrap.interval([one[key] for one in resampled[-1]])
            row[key] = f"{value:.3f} ({low:.2f}–{high:.2f})"
        rows.append(row)
    pairs = list(zip(*resampled, strict=True))
    gains = {key: [both[key] - first[key] for first, both in pairs] for key in pairs[0][0]}
    rows.append(
        {
            "model": "gain",
            **{k: "{:+.3f} to {:+.3f}".format(*bootstrap.interval(v)) for k, v in gains.items()},
        }
    )
    print(protocol.markdown(rows), end="\n\n")

    ways = [sample.image.stem.rpartition("_")[2] for sample in samples]
    rows = []
    for way in sorted({w for w, sample in zip(ways, samples, strict=True) if sample.spliced}):
        some = [o for o, w in zip(scored.final, ways, strict=True) if w == way or not o.spliced]
        rows.append({"images": way, **figures(detector, some)})
    for quality in args.qualities:
        again = protocol.outcomes_after(detector, samples, functools.partial(recompressed, quality))
        rows.append({"images": f"saved again as JPEG {quality}", **figures(detector, again)})
    print(protocol.markdown(rows))
    share = found_in_a_pdf(detector, [sample for sample in samples if sample.spliced])
    print(f"\nSplices flagged inside a PDF: {share:.1%}")


if __name__ == "__main__":
    main()
