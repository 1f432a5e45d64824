"""Writes out blots as screening finds them in papers, to set a threshold on or to check one.

    python -m tools.published_blots PAPERS --out FOLDER

PAPERS has a PDF for each paper. Look at the result: delete what is no blot, and what shows a seam.
"""

import argparse
from pathlib import Path

import numpy as np

from urn_jax import runtime
from urn_jax.core.images import encode_png
from urn_jax.screening.checks.splice import objection
from urn_jax.screening.pages import split_pages

# One paper can have two hundred blots, which would set the threshold by themselves.
MOST_OF_A_PAPER = 20


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("papers", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    args = parser.parse_args()
    runtime.tune_process()
    for paper in sorted(args.papers.glob("*.pdf")):
        blots = [
            (f"{figure.number}-{number}.png", panel.box.of(figure.pixels))
            for page in split_pages(str(paper))
            for figure in page.figures
            for number, panel in enumerate(figure.panels)
            if not objection(panel)
        ]
        (args.out / paper.stem).mkdir(parents=True)
        for chosen in np.random.default_rng(0).permutation(len(blots))[:MOST_OF_A_PAPER]:
            name, pixels = blots[chosen]
            (args.out / paper.stem / name).write_bytes(encode_png(pixels))


if __name__ == "__main__":
    main()
