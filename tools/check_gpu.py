"""Compiles the package's programs for an H100, on a machine that needs no GPU: `make check-gpu`.

    python -m tools.check_gpu [NETWORK…] [--every-shape]

XLA's GPU compiler can abort the process on a program that lowers without complaint. This runs it
on prediction and on both training steps, in float32 and in bfloat16. Nothing is executed or
autotuned, so it says nothing of speed or of results.
"""

import argparse
import contextlib
import itertools
import multiprocessing
import os
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from typing import Any
from unittest import mock

import jax
import numpy as np
from jax.experimental import topologies

from tools.steps import traced_steps, zeros
from urn_jax import Detector, config
from urn_jax.config import Settings
from urn_jax.detector.tiling import Shape
from urn_jax.detector.weights import Weights
from urn_jax.runtime import programs
from urn_jax.runtime.devices import placed, shardings
from urn_jax.training.stages import CoarseStage, RefiningStage

# The config that trains each. The slowest is first, so that the workers end together.
NETWORKS = {"paper": "scisp_c", "shipped": "compact", "quickstart": "quickstart"}
DTYPES = ("float32", "bfloat16")
# What `Detector` gives an accelerator at a time.
TILES = 8
# Autotuning needs a real device. The others spare the optimisers below XLA, whose own passes all
# run, and leave the cores to the workers.
XLA_FLAGS = (
    "--xla_gpu_autotune_level=0",
    "--xla_backend_optimization_level=0",
    "--xla_gpu_disable_gpuasm_optimizations=true",
    "--xla_gpu_force_compilation_parallelism=1",
)

# XLA's GpuTargetConfigProto, with NVIDIA's figures for an H100 SXM5 and compute capability 9.0.
H100 = f"""
platform_name: "CUDA"
device_description_str: "NVIDIA H100"
dnn_version_info {{ major: 9 }}
gpu_device_info {{
  cuda_compute_capability {{ major: 9 minor: 0 }}
  core_count: 132
  fpus_per_core: 128
  clock_rate_ghz: 1.98
  threads_per_warp: 32
  threads_per_block_limit: 1024
  threads_per_core_limit: 2048
  block_dim_limit_x: {2**31 - 1}
  block_dim_limit_y: {2**16 - 1}
  block_dim_limit_z: {2**16 - 1}
  registers_per_block_limit: {64 << 10}
  registers_per_core_limit: {64 << 10}
  shared_memory_per_block: {48 << 10}
  shared_memory_per_block_optin: {227 << 10}
  shared_memory_per_core: {228 << 10}
  l2_cache_size: {50 << 20}
  device_memory_size: {80 * 10**9}
  memory_bandwidth: {3350 * 10**9}
}}
"""


def h100() -> list[Any]:
    """One device that can be compiled for, and holds no arrays."""
    return topologies.get_topology_desc("", "cuda", target_config=H100, topology="1x1x1").devices


def compile_prediction(weights: Weights, canvas: Shape) -> None:
    """Compiles the program that a `Detector` makes for one canvas. Its result is taken as zeros."""
    jit, whole, compiled = programs.jit, shardings(h100())[1], []

    def compiling_jit(function: Callable[..., Any]) -> Callable[..., Any]:
        program = jit(function)

        def call(*arguments: Any) -> Any:
            lowered = program.lower(*placed(arguments, whole))
            compiled.append(lowered.compile())
            return zeros(lowered.out_info)

        return call

    noise = np.random.default_rng(0).integers(256, size=(*canvas, 3), dtype=np.uint8)
    with mock.patch.object(programs, "jit", compiling_jit):
        Detector(weights.changed({"canvases": (canvas,)}), TILES)(noise)
    if not compiled:
        raise RuntimeError("Detector ran without programs.jit, and so without its options")


def blank_weights(settings: Settings) -> Weights:
    first = zeros(CoarseStage(settings, 1).state_shapes().variables)
    second = zeros(RefiningStage(settings, 1, first).state_shapes().variables)
    return Weights(settings, first, second)


def cpu_seconds() -> float:
    """Of this process, and of the assemblers that it has run."""
    return sum(os.times()[:4])


@contextlib.contextmanager
def announced(name: str, shape: Shape) -> Iterator[None]:
    """An abort leaves no traceback, so each program is named before it starts."""
    label, start = f"{name}, {shape[0]}×{shape[1]}", cpu_seconds()
    print(f"compiling {label}", flush=True)
    yield
    print(f"       ok {label}: {cpu_seconds() - start:.0f} s of CPU", flush=True)


def check(network: str, dtype: str, every_shape: bool) -> None:
    settings = Settings.of(config.load(NETWORKS[network], {"model.dtype": dtype}))
    predictors = {"prediction with both stages": blank_weights(settings)}
    if network == "shipped":
        predictors["the package's weights"] = Weights.load().changed({"model.dtype": dtype})

    count = None if every_shape else 1
    with mock.patch.object(jax, "default_backend", return_value="gpu"):
        for name, weights in predictors.items():
            side = weights.settings.data.resize
            for canvas in [(side, side)] if side else weights.settings.canvases[:count]:
                with announced(f"{network}, {dtype}, {name}", canvas):
                    compile_prediction(weights, canvas)
        with mock.patch.object(jax, "devices", return_value=h100()):
            for number in (1, 2):
                for step in itertools.islice(traced_steps(settings, number), count):
                    shape = step.in_avals[0][1]["masks"].shape[1:]
                    with announced(f"{network}, {dtype}, stage {number}'s step", shape):
                        step.lower().compile()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("networks", nargs="*", default=NETWORKS, help=", ".join(NETWORKS))
    parser.add_argument("--every-shape", action="store_true", help="not just the first of each")
    parser.add_argument("--workers", type=int, default=2, help="each needs about 3 GB")
    args = parser.parse_args()
    # For the workers. A program from the cache would prove nothing.
    os.environ.update(JAX_PLATFORMS="cpu", JAX_ENABLE_COMPILATION_CACHE="false")
    os.environ["XLA_FLAGS"] = " ".join([*XLA_FLAGS, os.environ.get("XLA_FLAGS", "")])
    fresh = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(args.workers, fresh, max_tasks_per_child=1) as pool:
        jobs = [pool.submit(check, n, d, args.every_shape) for n in args.networks for d in DTYPES]
        for job in jobs:
            job.result()
    print(f"jax {jax.__version__} compiled every program for an H100")


if __name__ == "__main__":
    main()
