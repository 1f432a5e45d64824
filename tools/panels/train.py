"""Trains the panel finder on labelled figures, and on figures composed from their panels.

    python -m tools.panels.train FIGURES benchmarks/labels/train.csv --out panels.safetensors \\
        [--blot FOLDER] [--micrograph FOLDER] [--photograph FOLDER] [--start WEIGHTS]

Each FOLDER holds more bare panels of that kind, with a sub-folder for each paper.
"""

import argparse
import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax

from tools.panels.examples import Example, examples
from tools.panels.labels import read_labels
from tools.panels.stock import gather
from urn_jax.panels.canvas import KINDS
from urn_jax.panels.network import Logits, PanelNetwork
from urn_jax.panels.weights import load_variables, save_variables
from urn_jax.runtime import programs, tune_process

BATCH = 6
LEARNING_RATE, WEIGHT_DECAY, WARM_UP = 4e-3, 0.04, 40
AVERAGED_STEPS = 100
SAVE_EVERY = 100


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


def muon() -> optax.GradientTransformation:
    """Muon for the convolutions and Adam for the rest, at a learning rate of 1."""

    def matrices(params: Any) -> Any:
        kernel = optax.contrib.MuonDimensionNumbers((0, 1, 2), 3)
        return jax.tree.map(lambda x: kernel if x.ndim == 4 else None, params)

    return optax.contrib.muon(
        1.0,
        beta=0.9,
        weight_decay=WEIGHT_DECAY,
        muon_weight_dimension_numbers=matrices,
        consistent_rms=0.2,
    )


def step(state: State, batch: Example, rate: float) -> tuple[State, jax.Array]:
    def loss(params: Any) -> tuple[jax.Array, Any]:
        variables = state.variables | {"params": params}
        logits, stats = PanelNetwork().apply(
            variables, batch.canvas, train=True, mutable="batch_stats"
        )
        parts = losses(logits, batch)
        return parts.sum(), (parts, stats)

    params = state.variables["params"]
    grads, (parts, stats) = jax.grad(loss, has_aux=True)(params)
    updates, optimizer = muon().update(grads, state.optimizer, params)
    variables = {"params": optax.tree.add_scale(params, rate, updates), **stats}
    average = optax.incremental_update(variables, state.average, 1 / AVERAGED_STEPS)
    return State(variables, average, optimizer), parts


def batches(stream: Iterator[Example]) -> Iterator[Example]:
    while True:
        yield Example(*map(np.stack, zip(*itertools.islice(stream, BATCH), strict=True)))


def initial_state(start: Path | None) -> State:
    if start:
        variables = load_variables(start)
    else:
        canvas = np.zeros((1, 32, 32, 4), np.uint8)
        variables = programs.jit(PanelNetwork().init)(jax.random.key(0), canvas)
    return State(variables, variables, jax.jit(muon().init)(variables["params"]))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("figures", type=Path)
    parser.add_argument("labels", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--start", type=Path, help="weights to go on from")
    parser.add_argument("--steps", type=int, default=10_000)
    parser.add_argument("--cooling", type=int, default=4000, help="last steps, as the rate falls")
    parser.add_argument("--seed", type=int, default=0)
    for kind in KINDS:
        parser.add_argument(f"--{kind}", action="append", default=[], metavar="FOLDER")
    args = parser.parse_args()

    tune_process()
    rng, folders = np.random.default_rng(args.seed), {kind: vars(args)[kind] for kind in KINDS}
    stock = gather(rng, read_labels(args.figures, args.labels), folders)
    state, compiled, recent = initial_state(args.start), programs.jit(step), []
    for number, batch in zip(range(1, args.steps + 1), batches(examples(rng, stock)), strict=False):
        share = min(number / WARM_UP, 1, (args.steps + 1 - number) / args.cooling)
        state, parts = compiled(state, batch, LEARNING_RATE * share)
        recent.append(parts)
        if number % SAVE_EVERY == 0 or number == args.steps:
            core, kind = np.mean(recent, 0)
            print(f"Step {number}: loss {core:.4f} for cores, {kind:.4f} for kinds", flush=True)
            save_variables(state.average, args.out)
            recent.clear()


if __name__ == "__main__":
    main()
