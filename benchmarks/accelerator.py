"""Checks and times the package on the accelerator at hand.

    python -m benchmarks.accelerator [--peer 'COMMAND'] [PART…]

start    `train.py` with the paper's network: the time to its first step with an empty compilation
         cache and with a warm one, then its speed and the share of time that it waits for data.
network  `benchmarks.network`, in one process.
tests    The tests that run a network.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

PARTS = ("start", "network", "tests")
TESTS = ("tests/model", "tests/uncertainty", "tests/detector", "tests/training")
# Enough drawn images that they are read as a real set's would be.
IMAGES = 100
PYTHON = sys.executable


def training(config: str, data: Path, workdir: Path, steps: int) -> tuple[float, str]:
    """Seconds from the command to its first step, and its progress bar's last line."""
    keys = {"data.name": "folder", "data.root": data, "data.validation": 0, "stage1.steps": steps}
    keys |= {"imagenet_weights": "", "log_every": max(steps // 3, 1), "checkpoint_every": steps}
    command = [PYTHON, "train.py", f"--config={config}", f"--workdir={workdir}"]
    command += [f"--config.{key}={value}" for key, value in keys.items()]
    start, first, lines = time.perf_counter(), 0.0, []
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as job:
        for line in job.stderr or ():
            lines.append(line)
            done = int(found[1]) if (found := re.search(rf"(\d+)/{steps} \[", line)) else 0
            if done and not first:
                first = time.perf_counter() - start
            if done == steps and "waiting" in line:
                job.kill()
                return first, line.strip()
    raise SystemExit("".join(lines))


def start(config: str, steps: int, folder: Path) -> None:
    data = folder / "data"
    subprocess.run(
        [PYTHON, "-m", "urn_jax", "forge", f"--out={data}", f"--count={IMAGES}"], check=True
    )
    cold, _ = training(config, data, folder / "cold", 1)
    print(f"First step with an empty cache: {cold:.0f} s", flush=True)
    warm, bar = training(config, data, folder / "warm", steps)
    print(f"First step with a warm cache: {warm:.0f} s\n{bar}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("parts", nargs="*", default=PARTS, metavar="PART")
    parser.add_argument("--peer", help="see benchmarks.network")
    parser.add_argument("--config", default="scisp_c", help="for `start`")
    parser.add_argument("--steps", type=int, default=450, help="for `start`")
    args = parser.parse_args()
    began = time.perf_counter()
    with tempfile.TemporaryDirectory() as folder:
        os.environ["JAX_COMPILATION_CACHE_DIR"] = f"{folder}/cache"
        if "start" in args.parts:
            start(args.config, args.steps, Path(folder))
        if "network" in args.parts:
            peer = [f"--peer={args.peer}"] if args.peer else []
            network = [PYTHON, "-m", "benchmarks.network", "--together", "--repeats=20", *peer]
            subprocess.run(network, check=True)
        if "tests" in args.parts:
            subprocess.run(
                [PYTHON, "-m", "pytest", "-q", "--numprocesses=logical", *TESTS], check=True
            )
    print(f"In all: {time.perf_counter() - began:.0f} s")


if __name__ == "__main__":
    main()
