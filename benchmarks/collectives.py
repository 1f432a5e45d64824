"""Counts what a data-parallel training step sends between devices, and estimates its scaling.

    python -m benchmarks.collectives [--config=scisp_c] [--devices=8]

The devices are simulated and nothing is run, so the times are estimates from the stated rates.
"""

import argparse
import collections
import math
import re
from typing import Any, NamedTuple

import jax

from tools.steps import traced_steps
from urn_jax import config as configs
from urn_jax.config import Settings
from urn_jax.model.ops import dispatch

# What a device is assumed to sustain, a second.
FLOPS = 60e12
# Devices: bytes a second that each can send, and seconds for one collective however small.
LINKS = {8: (200e9, 15e-6), 64: (25e9, 60e-6)}


class Collective(NamedTuple):
    kind: str
    shapes: list[tuple[int, ...]]


def compiled(settings: Settings, number: int) -> Any:
    """A stage's step in the forms that a GPU gets, partitioned over the simulated devices."""
    with dispatch.forms(dispatch.ACCELERATOR):
        return next(traced_steps(settings, number)).lower().compile()


def collectives(text: str) -> list[Collective]:
    """Each collective in a compiled program's text, with the shapes of its results."""
    kinds = "all-reduce|all-gather|all-to-all|collective-permute|reduce-scatter"
    return [
        Collective(
            kind, [tuple(map(int, re.findall(r"\d+", s))) for s in re.findall(r"\[(.*?)\]", result)]
        )
        for result, kind in re.findall(rf"= (.*?) ({kinds})(?:-start)?\(", text)
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--config", default="scisp_c")
    parser.add_argument("--devices", type=int, default=8)
    parser.add_argument("--images", type=int, default=8, help="for each device")
    args = parser.parse_args()
    jax.config.update("jax_platforms", "cpu")
    jax.config.update("jax_num_cpu_devices", args.devices)
    config = configs.load(args.config, {"batch_size": str(args.devices * args.images)})
    # The estimates are for accelerators, which recompute nothing unless they are told to.
    config.model.remat = bool(config.model.remat)
    for stage in (1, 2):
        program = compiled(Settings.of(config), stage)
        found, flops = collectives(program.as_text()), program.cost_analysis()["flops"]
        shapes = [shape for collective in found for shape in collective.shapes]
        sent, kinds = 4 * sum(map(math.prod, shapes)), collections.Counter(c.kind for c in found)
        print(
            f"Stage {stage}: {dict(kinds)}, {sent / 1e6:.1f} MB, {flops / 1e9:.0f} GFLOP a device"
        )
        print(f"  largest array: {max(shapes, key=math.prod)}")
        for devices, (rate, latency) in LINKS.items():
            talking = 2 * sent * (devices - 1) / devices / rate + len(found) * latency
            efficiency = 1 / (1 + talking * FLOPS / flops)
            print(f"  {devices} devices, estimated: {devices * efficiency:.1f}× one")


if __name__ == "__main__":
    main()
