"""Train both stages and test the result. The same command resumes, as does RUN/config.json."""

import argparse
from pathlib import Path

from urn_jax.cli import cluster


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--config", required=True, help="a config file, a packaged one's name, or RUN/config.json"
    )
    parser.add_argument("--workdir", help="where the run is kept (default: runs/CONFIG)")
    parser.set_defaults(overrides={})
    parser.epilog = "--config.KEY=VALUE overrides a setting, as in --config.data.root=FOLDER."
    cluster.add_arguments(parser)


def run(args: argparse.Namespace) -> int:
    with cluster.joined(args):
        from urn_jax import config
        from urn_jax.config import Settings, record
        from urn_jax.training import checkpoints
        from urn_jax.training.train import log, train

        checkpoints.report_failed_writes_once()
        workdir = args.workdir or record.workdir_of(args.config) or f"runs/{Path(args.config).stem}"
        train(Settings.of(config.load(args.config, args.overrides)), workdir)
        log.info("Checkpoints, weights, metrics.json and examples.png are in %s", workdir)
    return 0
