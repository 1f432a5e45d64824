"""`train.py` with a signal sent to itself at a chosen moment.

    job.py SIGNAL MOMENT ARGUMENTS…

MOMENT is STAGE:STEP, or save:STEP for when that checkpoint is written but not yet committed.
"""

import os
import signal
import sys

from orbax.checkpoint._src.path import atomicity

from urn_jax.cli import main
from urn_jax.runtime import hosts
from urn_jax.training.progress import Progress

name, moment, *arguments = sys.argv[1:]
count_step, commit = Progress.step, atomicity.AtomicRenameTemporaryPath.finalize


def reached(now):
    if now == moment:
        os.kill(os.getpid(), signal.Signals[name])


def step(self, number, *rest):
    count_step(self, number, *rest)
    reached(f"{self._bar.desc[-1] if self._writer else 1}:{number}")


def finalize(self, *args, **kwargs):
    reached(f"save:{self.get_final().name}")
    return commit(self, *args, **kwargs)


Progress.step, atomicity.AtomicRenameTemporaryPath.finalize = step, finalize
hosts.HEARTBEAT_SECONDS = 15
sys.exit(main(["train", *arguments]))
