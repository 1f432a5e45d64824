"""Score a finished run on its test split, or any weights on any data set."""

import argparse
import logging

from urn_jax.cli import cluster
from urn_jax.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--workdir", help="the run (default: the weights in the package)")
    parser.add_argument("--protocol", choices=["standard"], default="standard")
    parser.add_argument("--out", help="where results go (default: the work directory)")
    parser.set_defaults(overrides={})
    parser.epilog = "--config.data.root=FOLDER tests on another data set, and needs --out."
    cluster.add_arguments(parser)


def run(args: argparse.Namespace) -> int:
    if not args.workdir and "data.root" not in args.overrides:
        raise InputError("give --workdir, or --config.data.root and --out")
    if args.overrides and not args.out:
        raise InputError("with overrides, give --out, so that the run's own results are kept")
    if other := [
        key for key in args.overrides if not key.startswith("data.") or key == "data.resize"
    ]:
        raise InputError(f"{other[0]} is fixed by the weights")
    with cluster.joined(args):
        from etils import epath

        from urn_jax import config as configs
        from urn_jax import workdir
        from urn_jax.data import checks, datasets
        from urn_jax.evaluation import standard
        from urn_jax.inference import Detector

        config = (
            workdir.read_config(epath.Path(args.workdir)) if args.workdir else configs.defaults()
        )
        samples = datasets.load_test(configs.overridden(config, args.overrides))
        checks.check_readable(samples)
        detector, out = Detector.load(args.workdir), epath.Path(args.out or args.workdir)
        out.mkdir(parents=True, exist_ok=True)
        table = standard.table(standard.evaluate(detector, samples, out), detector)
        logging.getLogger(__name__).info("%s\nmetrics.json and examples.png are in %s", table, out)
    return 0
