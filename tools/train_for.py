"""Trains stage 1 for about so many minutes, however many steps this machine takes in them.

    python -m tools.train_for MINUTES --config=compact --config.data.root=FOLDER …

It times a short trial, and then runs `train.py` with those arguments and the `stage1.steps` that
fit, so that the learning rate reaches zero in time. Compiling, validation and the test come on top.
"""

import argparse
import contextlib
import multiprocessing
import sys
import time
from concurrent.futures import ProcessPoolExecutor

from urn_jax import cli

# Each half of the trial. The first lets the workers start and read their sources.
HALF_SECONDS = 8


def steps_per_second(name: str, overrides: dict[str, str]) -> float:
    import jax

    from urn_jax import config, runtime
    from urn_jax.data import datasets
    from urn_jax.training import feeding, stages

    runtime.tune_process()
    settings = config.Settings.of(config.load(name, overrides))
    splits, forge = datasets.load(settings)
    stage = stages.CoarseStage(settings, len(splits.train))
    update, state = stage.update(), stages.replicated(stage.first_state(None))
    with contextlib.closing(feeding.batches(settings, splits.train, forge, 1, range(10**7))) as fed:
        for _ in range(2):
            state, _ = jax.block_until_ready(update(state, next(fed)))
            start, steps = time.perf_counter(), 0
            while time.perf_counter() < start + HALF_SECONDS:
                batch = next(fed)
                state, steps = update(jax.block_until_ready(state), batch)[0], steps + 1
        jax.block_until_ready(state)
        return steps / (time.perf_counter() - start)


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter, allow_abbrev=False
    )
    parser.add_argument("minutes", type=float)
    parser.add_argument("--config", default="compact")
    args, rest = parser.parse_known_args()
    keys = (word.removeprefix("--config.") for word in rest if word.startswith("--config."))
    overrides = dict(key.split("=", 1) for key in keys)
    # In a process of its own, which gives the accelerator back when it ends.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        speed = pool.submit(steps_per_second, args.config, overrides).result()
    steps = max(round(60 * args.minutes * speed), 1)
    words = ["train", f"--config={args.config}", *rest, f"--config.stage1.steps={steps}"]
    print("To resume: urn", *words, file=sys.stderr)
    return cli.main(words)


if __name__ == "__main__":
    sys.exit(main())
