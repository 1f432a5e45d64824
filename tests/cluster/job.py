"""`train.py` with something done to it at a chosen moment.

    job.py FAULT MOMENT ARGUMENTS…

FAULT is a signal, which goes to the job's whole process group as a scheduler's does, or FULL, after
which no file can grow, as on a full disk. MOMENT is STAGE:STEP, or save:STEP for when that
checkpoint is written but not yet committed.
"""

import os
import resource
import signal
import sys
import time

# Without this client, Orbax asks the test's own bucket about itself, and seeks no credentials.
sys.modules["google.cloud.storage_control_v2"] = None


def main(fault, moment, *arguments):
    from orbax.checkpoint._src.path import atomicity

    from urn_jax import cli
    from urn_jax.runtime import hosts
    from urn_jax.training.progress import Progress

    count_step, commit = Progress.step, atomicity.AtomicRenameTemporaryPath.finalize

    def reached(now):
        if now == moment and fault == "FULL":
            resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, resource.RLIM_INFINITY))
        elif now == moment:
            os.killpg(os.getpid(), signal.Signals[fault])
            time.sleep(2.5)  # JAX looks for the signal once a second, which is many steps here.

    def step(self, number, *rest):
        count_step(self, number, *rest)
        reached(f"{self._bar.desc[-1] if self._writer else 1}:{number}")

    def finalize(self, *args, **kwargs):
        reached(f"save:{self.get_final().name}")
        return commit(self, *args, **kwargs)

    Progress.step, atomicity.AtomicRenameTemporaryPath.finalize = step, finalize
    hosts.HEARTBEAT_SECONDS = 15
    os.setpgid(0, 0)
    return cli.main(["train", *arguments])


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
