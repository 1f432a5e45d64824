"""Train the paper's ablations, on one stage 1 for each seed. The same command resumes."""

import argparse
from pathlib import Path

from urn_jax.cli import cluster, train
from urn_jax.core.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    train.add_arguments(parser)
    parser.add_argument(
        "--cases", nargs="+", metavar="CASE", help="default: Table 5 and its controls"
    )
    parser.add_argument("--seeds", nargs="+", type=int, metavar="N", help="default: the config's")
    parser.add_argument("--list", action="store_true", help="number the tasks, and run none")
    parser.add_argument("--task", type=int, metavar="N", help="run one, as for a SLURM array")


def run(args: argparse.Namespace) -> int:
    with cluster.joined(args):
        import jax

        from urn_jax import config
        from urn_jax.config import Settings, record
        from urn_jax.training import ablations, checkpoints
        from urn_jax.training.train import log, train

        checkpoints.report_failed_writes_once()
        if stored := record.workdir_of(args.config):
            values, usual = ablations.sweep_of(stored)
        else:
            values, usual = config.load(args.config), f"runs/{Path(args.config).stem}-ablations"
        settings = Settings.of(config.overridden(values, args.overrides))
        tasks = ablations.tasks(args.cases or list(ablations.CASES), args.seeds or [settings.seed])
        workdir = args.workdir or usual
        runs = dict(enumerate(ablations.run_of(settings, workdir, *task) for task in tasks))
        if args.task not in (None, *runs):
            raise InputError(f"--task must be from 0 to {len(runs) - 1}")
        for number in runs if args.task is None else [args.task]:
            log.info("%d %s", number, runs[number][1])
            if not args.list:
                train(*runs[number])
                jax.clear_caches()
    return 0
