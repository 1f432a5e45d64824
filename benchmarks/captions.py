"""How many stored pictures get their figure's label, in papers that the rules were not tuned on.

    python -m benchmarks.captions FOLDER

FOLDER has the PDFs of `labels/captions.csv`, each named as its DOI with "_" for "/" and "-". That
file is model-labelled. It has a row for each figure that holds a stored picture, with the figure's
top and bottom in percent of its page. Any other picture, such as a logo, should have no label.
"""

import argparse
import collections
import csv
import itertools
import re
from pathlib import Path

import pypdfium2

from urn_jax.documents.figures import read_pages
from urn_jax.documents.geometry import Rect

LABELS = Path(__file__).parent / "labels/captions.csv"
SIDE_MARGIN = 0.06  # No figure has its centre this near a page's side. Publishers' banners do.


def true_label(rows: list[dict[str, str]], place: Rect, size: tuple[float, float]) -> str | None:
    (x0, y0, x1, y1), (width, height) = place, size
    if SIDE_MARGIN < (x0 + x1) / 2 / width < 1 - SIDE_MARGIN:
        for row in rows:
            if float(row["top"]) <= 100 * y0 / height and 100 * y1 / height <= float(row["bottom"]):
                return row["label"]
    return None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder, counts = parser.parse_args().folder, collections.Counter[str]()
    figures: dict[tuple[str, str], bool] = {}
    with open(LABELS, newline="") as file:
        labelled = list(csv.DictReader(file))
    for doi, group in itertools.groupby(labelled, lambda row: row["doi"]):
        rows, path = list(group), folder / f"{re.sub('[/-]', '_', doi)}.pdf"
        document = pypdfium2.PdfDocument(path)
        for page in read_pages(str(path)):
            here = [row for row in rows if int(row["page"]) == page.number]
            for figure in (figure for figure in page.figures if not figure.is_drawing):
                truth = true_label(here, figure.place, document.get_page_size(page.number - 1))
                outcome = "right" if figure.label == truth else "wrong" if figure.label else "none"
                counts[f"{'in a figure' if truth else 'in no figure'}: {outcome}"] += 1
                if truth:
                    figures[doi, truth] = figures.get((doi, truth), True) and outcome == "right"
                if outcome != "right":
                    print(f"{doi}, page {page.number}: {figure.label} for {truth}")
    for outcome, count in sorted(counts.items()):
        print(f"Pictures {outcome}: {count}")
    print(f"Figures with every picture right: {sum(figures.values())} of {len(figures)}")


if __name__ == "__main__":
    main()
