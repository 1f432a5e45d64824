"""The `urn` command. A sub-command imports what it needs only when it runs."""

import argparse
import logging
import sys
from collections.abc import Sequence

from urn_jax import __version__
from urn_jax.cli import app, compare, detect, evaluate, forge, index, sweep, trace, train
from urn_jax.core.errors import InputError, Preempted, UrnError

_COMMANDS = (detect, app, index, trace, train, evaluate, sweep, compare, forge)


def main(argv: Sequence[str] | None = None) -> int:
    """Returns the exit status: 0, 1 for a failure, 2 for bad usage, or 128 + a signal's number."""
    parser = argparse.ArgumentParser(
        prog="urn", description="Evidence of spliced images in scientific papers."
    )
    parser.add_argument("--version", action="version", version=f"urn-jax {__version__}")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for module in _COMMANDS:
        name = module.__name__.rpartition(".")[2]
        command = commands.add_parser(
            name, help=module.__doc__, description=module.__doc__, allow_abbrev=False
        )
        command.set_defaults(run=module.run, parser=command)
        module.add_arguments(command)
    args, rest = parser.parse_known_args(argv)
    if "overrides" in args:
        args.overrides, rest = _overrides(rest)
    if rest:
        args.parser.error(f"unrecognized arguments: {' '.join(rest)}")

    log, handler = logging.getLogger("urn_jax"), logging.StreamHandler(sys.stdout)
    log.handlers, log.propagate = [handler], False
    log.setLevel(logging.INFO)
    try:
        return int(args.run(args))
    except (UrnError, OSError) as error:
        print(f"urn: {error}", file=sys.stderr)
        return 143 if isinstance(error, Preempted) else 2 if isinstance(error, InputError) else 1
    except KeyboardInterrupt:
        print("urn: interrupted", file=sys.stderr)
        return 130


def _overrides(words: list[str]) -> tuple[dict[str, str], list[str]]:
    """Splits `--config.KEY=VALUE` and `--config.KEY VALUE` from the other words."""
    found, rest, stream = {}, [], iter(words)
    for word in stream:
        if word.startswith("--config."):
            key, equals, value = word.removeprefix("--config.").partition("=")
            found[key] = value if equals else next(stream, "")
        else:
            rest.append(word)
    return found, rest
