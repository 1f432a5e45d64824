"""Put runs in one table, with their spread over seeds and paired intervals over papers."""

import argparse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("workdirs", nargs="+", metavar="WORKDIR", help="the first is the baseline")
    formats = ("terminal", "markdown", "latex", "csv")
    parser.add_argument("--format", choices=formats, default="terminal")


def run(args: argparse.Namespace) -> int:
    from urn_jax.evaluation import comparison

    runs = comparison.read_runs(args.workdirs)
    print(comparison.formatted(comparison.compare(runs), args.format))
    return 0
