"""Trains the panel finder on labelled figures, and on figures composed from their panels.

    python -m tools.panels.train FIGURES benchmarks/labels/train.csv --out panels.safetensors \\
        --minutes 5 --workers 14 [--blot FOLDER] [--micrograph FOLDER] [--photograph FOLDER]

Each FOLDER holds more bare panels of that kind, with a sub-folder for each paper.
"""

import argparse
import contextlib
import itertools
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax

from tools.panels import replay
from tools.panels.examples import Example, blank_batch
from tools.panels.replay import Pool
from tools.panels.stream import Sources, fresh_batches
from urn_jax.panels.canvas import KINDS
from urn_jax.panels.network import Logits, PanelNetwork
from urn_jax.panels.weights import load_variables, save_variables
from urn_jax.runtime import programs, tune_process
from urn_jax.training.muon import muon

# At a learning rate of 1. Each step scales its updates, since the schedule follows the clock.
OPTIMIZER = muon(1.0, weight_decay=0.08)
# The shares of the time in which the learning rate rises from zero, and falls to it.
WARMING, COOLING = 0.02, 0.6
AVERAGED_STEPS = 200
SECONDS_BETWEEN_SAVES = 20


class State(NamedTuple):
    """`average` is a moving average of `variables`, and is what gets saved."""

    variables: Any
    average: Any
    optimizer: optax.OptState


def losses(logits: Logits, batch: Example) -> jax.Array:
    """The weighted cross-entropies of the core map and of the map of kinds."""
    core = optax.sigmoid_binary_cross_entropy(logits.core, batch.core)
    kinds = optax.smooth_labels(jax.nn.one_hot(batch.kind, len(KINDS) + 1), 0.01)
    kind = optax.softmax_cross_entropy(logits.kind, kinds)
    return jnp.stack([(core * batch.core_weight).mean(), (kind * batch.kind_weight).mean()])


def step(state: State, batch: Example, rate: float) -> tuple[State, jax.Array]:
    network = PanelNetwork(dtype=jnp.float32 if jax.default_backend() == "cpu" else jnp.bfloat16)

    def loss(params: Any) -> tuple[jax.Array, Any]:
        variables = state.variables | {"params": params}
        logits, stats = network.apply(variables, batch.canvas, train=True, mutable="batch_stats")
        parts = losses(logits, batch)
        return parts.sum(), (parts, stats)

    params = state.variables["params"]
    grads, (parts, stats) = jax.grad(loss, has_aux=True)(params)
    updates, optimizer = OPTIMIZER.update(grads, state.optimizer, params)
    variables = {"params": optax.tree.add_scale(params, rate, updates), **stats}
    average = optax.incremental_update(variables, state.average, 1 / AVERAGED_STEPS)
    return State(variables, average, optimizer), parts


def share_of_rate(progress: float) -> float:
    """The schedule, as `progress` goes from 0 to 1."""
    return max(0.0, min(progress / WARMING, 1.0, (1 - progress) / COOLING))


def initial_state(start: Path | None, seed: int) -> State:
    if start:
        variables = load_variables(start)
    else:
        canvas = np.zeros((1, 64, 64, 4), np.uint8)
        variables = programs.jit(PanelNetwork().init)(jax.random.key(seed, impl="rbg"), canvas)
    return State(variables, variables, programs.jit(OPTIMIZER.init)(variables["params"]))


def train(pools: Iterator[Pool], deadline: float, args: argparse.Namespace) -> None:
    """Steps until the deadline. The schedule starts after compilation, which takes place while
    the workers start."""
    state = initial_state(args.start, args.seed)
    compiled = programs.jit(step).lower(state, blank_batch(args.batch), 0.0).compile()
    draw = programs.jit(replay.draw, static_argnames="size")
    print(f"Compiled, with {deadline - time.monotonic():.0f} s left", flush=True)
    started, progress, saves, recent = 0.0, 0.0, 0, []
    for number, pool in zip(itertools.count(1), pools):
        batch = draw(pool, args.seed, number, size=args.batch)
        state, parts = compiled(state, batch, args.rate * share_of_rate(progress))
        recent.append(parts)
        # Waiting for the step before this one keeps the device busy, and the clock true.
        recent[-2:][0].block_until_ready()
        started = started or time.monotonic()
        seconds = time.monotonic() - started
        progress = seconds / (deadline - started) if deadline > started else 1
        if seconds >= saves * SECONDS_BETWEEN_SAVES or progress >= 1:
            core, kind = np.mean(jax.device_get(recent[-AVERAGED_STEPS:]), 0)
            print(
                f"{seconds:.0f} s, step {number}, {pool.count} examples made: "
                f"loss {core:.4f} for cores, {kind:.4f} for kinds",
                flush=True,
            )
            save_variables(jax.device_get(state.average), args.out)
            saves, recent = saves + 1, []
        if progress >= 1:
            return


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("figures", type=Path)
    parser.add_argument("labels", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--start", type=Path, help="weights to go on from")
    parser.add_argument("--minutes", type=float, default=5, help="for the whole run")
    parser.add_argument("--rate", type=float, default=2.5e-3, help="the highest learning rate")
    parser.add_argument("--batch", type=int, default=24)
    parser.add_argument("--pool", type=int, default=2000, help="examples kept on the device")
    parser.add_argument("--workers", type=int, default=0, help="processes that make examples")
    parser.add_argument("--seed", type=int, default=0)
    for kind in KINDS:
        parser.add_argument(f"--{kind}", action="append", default=[], metavar="FOLDER")
    args = parser.parse_args()

    deadline = time.monotonic() + 60 * args.minutes
    tune_process()
    folders = {kind: vars(args)[kind] for kind in KINDS}
    fresh = fresh_batches(Sources(args.figures, args.labels, folders, args.seed), args.workers)
    with contextlib.closing(fresh), replay.pools(fresh, args.pool) as pools:
        train(pools, deadline, args)


if __name__ == "__main__":
    main()
