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
    from urn_jax.screening.screen import screening

    runtime.tune_process()
    folder, paths = batch.folder_and_inputs(args)
    detector = Detector.load(args.weights, args.config)
    with (
        DetectionReport(folder, len(paths), detector.weights) as report,
        screening(detector, args.out, progress=batch.progress) as checks,
    ):
        status = batch.each(
            paths, lambda p: report.add_input(p, checks.file(p, as_panel=args.panel))
        )
        for result in checks.finish():
            report.add_result(result)
    flags = [panel["flagged"] for entry in report.inputs for panel in entry["panels"]]
    print(f"{sum(flags)} of {len(flags)} panels flagged ({detector.weights.calibration}).")
    if others := sum(len(entry["observations"]) for entry in report.inputs):
        print(f"Other observations: {others}.")
    print(f"A flag is not a finding of misconduct. The evidence is in {args.out / 'report.html'}")
    return status
