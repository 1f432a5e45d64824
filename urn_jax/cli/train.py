"""Train both stages and test the result. The same command resumes, as does RUN/config.json."""

import argparse

from urn_jax.cli import cluster


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--config", required=True, help="a config file, or a packaged one's name")
    parser.add_argument("--workdir", help="where the run is kept (default: runs/CONFIG)")
    parser.set_defaults(overrides={})
    parser.epilog = "--config.KEY=VALUE overrides a setting, as in --config.data.root=FOLDER."
    cluster.add_arguments(parser)


def run(args: argparse.Namespace) -> int:
    with cluster.joined(args):
        from etils import epath

        from urn_jax import config as configs
        from urn_jax.training.train import log, train
        from urn_jax.training.workdir import read_config

        if (path := epath.Path(args.config)).name == "config.json":
            config, usual = read_config(path.parent), str(path.parent)
        else:
            config, usual = configs.load(args.config), f"runs/{path.stem}"
        workdir = args.workdir or usual
        train(configs.overridden(config, args.overrides), workdir)
        log.info("Checkpoints, weights, metrics.json and examples.png are in %s", workdir)
    return 0
