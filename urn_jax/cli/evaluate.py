"""Score a finished run on its test split, or any weights on any data set."""

import argparse
import logging
from pathlib import Path

from urn_jax.cli import cluster
from urn_jax.core.errors import InputError
from urn_jax.evaluation import protocols

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--workdir", help="the run (default: the weights in the package)")
    add("--protocol", choices=protocols.NAMES, default="standard")
    add("--split", choices=("test", "validation"), default="test", help="choose on validation")
    add("--out", help="where results go (default: the work directory)")
    add(
        "--config",
        help="RUN/config.json, or the file that defines the run's own sampler or measure",
    )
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
    with cluster.joined(args):
        from etils import epath

        from urn_jax.config import Settings, loading, record
        from urn_jax.data import checks, datasets
        from urn_jax.detector.detector import Detector
        from urn_jax.evaluation.protocol import Options
        from urn_jax.evaluation.protocols import inpainting

        args.workdir = args.workdir or record.workdir_of(args.config)
        _check(args)
        changes = loading.parsed(args.overrides)
        stored = record.read(epath.Path(args.workdir)) if args.workdir else None
        values = {**(stored.values if stored else {}), **changes}
        # How the stages were trained has no bearing on the data.
        settings = Settings.of({k: v for k, v in values.items() if not k.startswith("stage")})
        samples = datasets.load_split(settings, args.split, bool(stored and stored.split_by_file))
        checks.check_readable(samples)
        if args.export:
            inpainting.export(samples, args.export)
            return 0
        detector = Detector.load(args.workdir, args.config)
        if sampling := {k: v for k, v in changes.items() if k.startswith("sampling.")}:
            weights = detector.weights.changed(sampling)
            weights.settings.sampling.check_varies(weights.settings.model.dropout_rate)
            detector = Detector(weights)
        out = epath.Path(args.out or args.workdir)
        out.mkdir(parents=True, exist_ok=True)
        options = Options(args.split, args.layer, args.counts, args.ensemble, args.inpainted)
        result = protocols.named(args.protocol)(detector, samples, options)
        result.save(out)
        log.info("%s\nThe results are in %s", result.summary, out)
    return 0
