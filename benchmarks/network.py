"""Times the paper-size network: prediction through `Detector`, and a training step of each stage.

    python -m benchmarks.network [--peer 'COMMAND'] [TASK…]

Each task runs in a process of its own, so its peak memory is its own. A peer is any command that
takes a task's name and prints `{"seconds": …, "peak_gb": …}` as its last line.
"""

import argparse
import json
import resource
import shlex
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from typing import Any

TASKS = ("predict1", "predict8", "stage1", "stage2")


def prepare(task: str) -> Callable[[], Any]:
    import jax
    import numpy as np

    from urn_jax import Detector, runtime
    from urn_jax.config import Settings
    from urn_jax.detector.weights import Weights
    from urn_jax.model import Stage1, Stage2, initialize
    from urn_jax.training import feeding, stages

    runtime.tune_process()
    settings, rng = Settings(imagenet_weights=""), np.random.default_rng(0)
    images = rng.integers(256, size=(8, 256, 256, 3), dtype=np.uint8)
    if task.startswith("predict"):
        both = [initialize(stage(settings.model), jax.random.key(0)) for stage in (Stage1, Stage2)]
        detector = Detector(Weights(settings, *jax.device_get(both)))
        return lambda: list(detector.map(images[: int(task[-1])]))

    stage: stages.Stage = stages.CoarseStage(settings, 1)
    if task != "stage1":
        stage = stages.RefiningStage(settings, 1, stage.first_state(None).variables)
    update, state = stage.update(), stages.replicated(stage.first_state(None))

    def step() -> None:
        nonlocal state
        batch = feeding.sharded({"images": images, "masks": images[..., 0] > 240})
        state, _ = jax.block_until_ready(update(state, batch))

    return step


def measure(task: str, repeats: int) -> dict[str, float]:
    work, times = prepare(task), []
    for _ in range(1 + repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    return {"seconds": statistics.median(times[1:]), "peak_gb": peak}


def result_of(command: list[str]) -> dict[str, float]:
    output = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    return json.loads(output.splitlines()[-1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", default=TASKS, metavar="TASK", help=", ".join(TASKS))
    parser.add_argument("--peer", type=shlex.split)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--child", action="store_true", help=argparse.SUPPRESS)
    args = parser.parse_args()
    for task in args.tasks:
        if args.child:
            print(json.dumps(measure(task, args.repeats)))
            continue
        child = [sys.executable, "-m", __spec__.name, "--child", f"--repeats={args.repeats}"]
        ours = result_of([*child, task])
        line = f"{task:9} {ours['seconds']:6.2f} s {ours['peak_gb']:5.2f} GB"
        if args.peer:
            peer = result_of([*args.peer, task])
            line += f"   peer {peer['seconds']:6.2f} s {peer['peak_gb']:5.2f} GB"
            line += f"   {peer['seconds'] / ours['seconds']:.2f}× as fast"
        print(line, flush=True)


if __name__ == "__main__":
    main()
