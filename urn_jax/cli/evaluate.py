"""Score a finished run on its test split, or any weights on any data set."""

import argparse
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from urn_jax.cli import cluster
from urn_jax.core.errors import InputError

PROTOCOLS = ("standard", "degradation", "inpainting", "uncertainty", "samplers", "gradcam")

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--workdir", help="the run (default: the weights in the package)")
    add("--protocol", choices=PROTOCOLS, default="standard")
    add("--split", choices=("test", "validation"), default="test", help="choose on validation")
    add("--out", help="where results go (default: the work directory)")
    add("--config", help="the file that defines the run's own sampler or measure, if it has one")
    add("--layer", help="for gradcam (default: the last decoder block)")
    add("--counts", nargs="*", type=int, metavar="N", help="for uncertainty and samplers: the n_s")
    add("--ensemble", nargs="+", default=[], metavar="WORKDIR", help="for samplers: more runs")
    add("--export", type=Path, metavar="FOLDER", help="for inpainting: only write what to paint")
    add("--inpainted", nargs="+", type=Path, default=[], metavar="FOLDER", help="and its results")
    parser.set_defaults(overrides={})
    parser.epilog = (
        "--config.data.root=FOLDER tests on another data set, and --config.sampling.KEY=VALUE "
        "with another sampler. Both need --out."
    )
    cluster.add_arguments(parser)


def _check(args: argparse.Namespace) -> None:
    if not args.workdir and "data.root" not in args.overrides:
        raise InputError("give --workdir, or --config.data.root and --out")
    if not args.workdir and args.split != "test":
        raise InputError("only a run has a validation split: give --workdir")
    if (args.overrides or args.split != "test") and not args.out:
        raise InputError("with overrides or --split, give --out, so the run's own results are kept")
    for key in args.overrides:
        if not key.startswith(("data.", "sampling.")) or key in ("data.resize", "sampling.measure"):
            raise InputError(f"{key} is fixed by the weights")


def run(args: argparse.Namespace) -> int:
    _check(args)
    with cluster.joined(args):
        from etils import epath

        from urn_jax import config as configs
        from urn_jax.data import checks, datasets
        from urn_jax.detector.detector import Detector
        from urn_jax.evaluation import inpainting, protocol, standard
        from urn_jax.training import workdir

        stored = (
            workdir.read_config(epath.Path(args.workdir)) if args.workdir else configs.defaults()
        )
        samples = datasets.load_split(configs.overridden(stored, args.overrides), args.split)
        checks.check_readable(samples)
        if args.export:
            inpainting.export(samples, args.export)
            return 0
        detector = Detector.load(args.workdir, args.config)
        out = epath.Path(args.out or args.workdir)
        if changes := {k: v for k, v in args.overrides.items() if k.startswith("sampling.")}:
            detector = Detector(detector.weights.overridden(changes))
        out.mkdir(parents=True, exist_ok=True)
        if args.protocol == "standard":
            results = standard.evaluate(detector, samples, out)
            log.info("%s", standard.table(results, detector, args.split))
        else:
            result = _result(args, detector, samples)
            protocol.save(args.protocol, result, detector, out)
            log.info("%s\n(%s)", protocol.markdown(result.rows), detector.weights.calibration)
        log.info("The results are in %s", out)
    return 0


def _result(args: argparse.Namespace, detector: Any, samples: Sequence[Any]) -> Any:
    from urn_jax.detector.weights import Weights
    from urn_jax.evaluation import degradation, gradcam, inpainting, samplers, uncertainty

    if args.protocol == "degradation":
        return degradation.run(detector, samples)
    if args.protocol == "inpainting":
        others = {folder.name: inpainting.from_folder(folder) for folder in args.inpainted}
        return inpainting.run(detector, samples, others)
    if args.protocol == "uncertainty":
        counts = uncertainty.SAMPLE_COUNTS if args.counts is None else args.counts
        return uncertainty.run(detector, samples, counts)
    if args.protocol == "samplers":
        runs = [Weights.load(run) for run in args.ensemble]
        return samplers.run(detector.weights, samples, runs, args.counts or samplers.SAMPLE_COUNTS)
    return gradcam.run(detector.weights, samples, args.layer)
