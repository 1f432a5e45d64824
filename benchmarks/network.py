"""Times the paper-size network: prediction through `Detector`, and a training step of each stage.

    python -m benchmarks.network [--peer 'COMMAND'] [--together] [TASK…]

Each task runs in a process of its own, so its peak memory is its own, unless they run `--together`.
A peer is any command that takes names of tasks, and for each prints a line of the form
`{"seconds": …, "peak_gb": …}`.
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


def prepare(task: str, dtype: str) -> Callable[[], Any]:
    import jax
    import numpy as np

    from urn_jax import Detector, runtime
    from urn_jax.config import Settings
    from urn_jax.training import feeding, stages

    runtime.tune_process()
    settings = Settings.of({"imagenet_weights": "", "model.dtype": dtype, "model.gates": False})
    images = np.random.default_rng(0).integers(256, size=(8, 256, 256, 3), dtype=np.uint8)
    stage: stages.Stage = stages.CoarseStage(settings, 1)
    if task != "stage1":
        stage = stages.RefiningStage(settings, 1, stage.first_state(None).variables)
    if task.startswith("predict"):
        detector = Detector(stage.weights(stage.first_state(None).variables))
        return lambda: list(detector.map(images[: int(task[-1])]))
    update, state = stage.update(), stages.replicated(stage.first_state(None))

    def step() -> None:
        nonlocal state
        batch = feeding.sharded({"images": images, "masks": images[..., 0] > 240})
        state, _ = jax.block_until_ready(update(state, batch))

    return step


def measure(task: str, dtype: str, repeats: int) -> dict[str, float]:
    work, times = prepare(task, dtype), []
    for _ in range(1 + repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    return {"seconds": statistics.median(times[1:]), "peak_gb": peak}


def results_of(command: list[str]) -> list[dict[str, float]]:
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    return [json.loads(line) for line in output.splitlines() if line.startswith("{")]


def line(task: str, ours: dict[str, float], peer: dict[str, float] | None) -> str:
    text = f"{task:9} {ours['seconds']:8.4f} s {ours['peak_gb']:5.2f} GB"
    if peer:
        text += f"   peer {peer['seconds']:8.4f} s {peer['peak_gb']:5.2f} GB"
        text += f"   {peer['seconds'] / ours['seconds']:.2f}× as fast"
    return text


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", default=TASKS, metavar="TASK", help=", ".join(TASKS))
    parser.add_argument("--peer", type=shlex.split)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--child", action="store_true", help=argparse.SUPPRESS)
    parser.add_argument("--dtype", default="auto")
    parser.add_argument("--together", action="store_true", help="all tasks in one process")
    args = parser.parse_args()
    if args.child:
        for task in args.tasks:
            print(json.dumps(result := measure(task, args.dtype, args.repeats)), flush=True)
            print(line(task, result, None), file=sys.stderr, flush=True)
        return
    child = [sys.executable, "-m", __spec__.name, "--child"]
    child += [f"--repeats={args.repeats}", f"--dtype={args.dtype}"]
    for tasks in [args.tasks] if args.together else [[task] for task in args.tasks]:
        ours = results_of([*child, *tasks])
        theirs = results_of([*args.peer, *tasks]) if args.peer else [None] * len(tasks)
        print(*map(line, tasks, ours, theirs), sep="\n", flush=True)


if __name__ == "__main__":
    main()
