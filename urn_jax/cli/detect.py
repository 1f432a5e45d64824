"""Screen manuscripts and figures for spliced blots, and write a report. Uses no network."""

import argparse

from urn_jax.cli import batch


def add_arguments(parser: argparse.ArgumentParser) -> None:
    batch.add_arguments(parser)
    parser.add_argument("--weights", metavar="WORKDIR", help="a run of your own, or a weights file")
    parser.add_argument("--config", help="defines those weights' own sampler, if they have one")
    parser.add_argument("--panel", action="store_true", help="each file is one cropped panel")


def run(args: argparse.Namespace) -> int:
    from urn_jax import Detector, runtime
    from urn_jax.report.detection import DetectionReport
    from urn_jax.retrieval import reuse
    from urn_jax.screening import duplicates
    from urn_jax.screening.screen import screen

    runtime.tune_process()
    folder, paths = batch.folder_and_inputs(args)
    detector = Detector.load(args.weights, args.config)

    def add(path: str) -> str | None:
        pages = screen(path, detector, as_panel=args.panel)
        return report.add_input(path, duplicates.noting(panels, path, pages))

    with (
        DetectionReport(folder, len(paths), detector.weights) as report,
        duplicates.gathering(args.out) as panels,
    ):
        status = batch.each(paths, add)
        index = panels.commit(batch.progress)
        for found in batch.progress(reuse.find(index), len(index)):
            for one in found:
                report.add_reuse(index, one)
    flags = [panel["flagged"] for entry in report.inputs for panel in entry["panels"]]
    print(f"{sum(flags)} of {len(flags)} panels flagged ({detector.weights.calibration}).")
    if others := sum(len(entry["observations"]) for entry in report.inputs):
        print(f"Other observations, of reuse or of separately stored pieces: {others}.")
    print(f"A flag is not a finding of misconduct. The evidence is in {args.out / 'report.html'}")
    return status
