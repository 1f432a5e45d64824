"""Screen manuscripts and figures for spliced blots, and write a report. Uses no network."""

import argparse
from pathlib import Path

from urn_jax.cli import batch


def add_arguments(parser: argparse.ArgumentParser) -> None:
    batch.add_arguments(parser)
    batch.add_weights(parser)
    parser.add_argument("--panel", action="store_true", help="each file is one cropped panel")
    parser.add_argument("--index", type=Path, help="earlier work to search too, from `urn index`")


def run(args: argparse.Namespace) -> int:
    from urn_jax import Detector, runtime
    from urn_jax.report.detection import DetectionReport
    from urn_jax.report.folder import PAGE
    from urn_jax.screening.screen import screening

    def add(path: str) -> str | None:
        return report.add_input(path, checks.file(path, as_panel=args.panel))

    runtime.tune_process()
    with batch.folder_and_inputs(args) as (folder, inputs):
        detector = Detector.load(args.weights, args.config)
        with (
            screening(
                detector, folder.scratch, index=args.index, progress=batch.progress
            ) as checks,
            DetectionReport(folder, inputs, detector.weights) as report,
        ):
            status = batch.each(inputs.files, add)
            for result in checks.finish():
                report.add_result(result)
    flags = [panel["flagged"] for entry in report.inputs for panel in entry["panels"]]
    print(f"{sum(flags)} of {len(flags)} panels flagged ({detector.weights.calibration}).")
    if others := sum(len(entry["observations"]) for entry in report.inputs):
        print(f"Other observations: {others}.")
    if inputs.passed_over:
        print(f"Other files in the folders, listed as not screened: {len(inputs.passed_over)}.")
    print(f"{report.headline} A flag is a reason to look, not a finding of misconduct.")
    print(f"The evidence is in {args.out / PAGE}")
    return status
