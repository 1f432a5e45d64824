"""What `train` and `evaluate` share: joining a job of several processes, and leaving it."""

import argparse
import contextlib
import logging
import os
import sys
import traceback
from collections.abc import Iterator

from urn_jax.core.errors import InputError, Preempted, UrnError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("several hosts, where neither SLURM nor a TPU pod says")
    group.add_argument("--coordinator", metavar="HOST:PORT", help="address of process 0")
    group.add_argument("--processes", type=int, metavar="N", help="how many take part")
    group.add_argument("--process", type=int, metavar="I", help="this one's number, from 0")


@contextlib.contextmanager
def joined(args: argparse.Namespace) -> Iterator[None]:
    flags = (args.coordinator, args.processes, args.process)
    if flags.count(None) not in (0, len(flags)):
        raise InputError("--coordinator, --processes and --process go together")

    import jax

    from urn_jax import runtime
    from urn_jax.runtime import cache, hosts

    runtime.tune_process()
    hosts.connect(*flags)
    if not hosts.is_leader():
        logging.getLogger("urn_jax").setLevel(logging.WARNING)
    cache.keep_only_if_shared()
    try:
        yield
    except Preempted:
        raise
    except Exception as error:
        if jax.process_count() == 1:
            raise
        # A normal exit would wait for the other processes, which are waiting for this one.
        known = isinstance(error, UrnError | OSError)
        print(f"urn: {error if known else traceback.format_exc()}", file=sys.stderr, flush=True)
        os._exit(2 if isinstance(error, InputError) else 1)
