"""Optax's Muon, with its matrices orthogonalised a stack at a time rather than one by one."""

import collections
import math
from typing import Any

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Float
from optax.contrib import MuonDimensionNumbers, scale_by_muon

Matrix = Float[Array, "short long"]

_MOMENTUM = 0.9
# The root mean square of an update, before the learning rate: about Adam's, so one rate serves.
_UPDATE_SIZE = 0.2
# With fewer outputs than this, as in a head, the directions are not alike enough to equalise.
_LEAST_OUTPUTS = 8


def muon(learning_rate: optax.ScalarOrSchedule, weight_decay: float) -> Any:
    """Muon for kernels, taken as inputs × outputs, and Adam for the rest.

    Its updates and its state are those of `optax.contrib.muon`.
    """
    # With no iterations, this only keeps the momentum.
    momentum = scale_by_muon(ns_steps=0, beta=_MOMENTUM, weight_dimension_numbers=_as_matrices)
    kernels = optax.chain(
        momentum,
        optax.stateless(lambda updates, _: _orthogonalized(updates)),
        optax.add_decayed_weights(weight_decay),
        optax.scale_by_learning_rate(learning_rate),
    )
    rest = optax.adamw(learning_rate, weight_decay=0.0, nesterov=True)
    return optax.partition({"muon": kernels, "adam": rest}, _labels)


def _labels(params: Any) -> Any:
    def label(p: Array) -> str:
        is_kernel = p.ndim > 1 and _LEAST_OUTPUTS <= p.shape[-1] < p.size
        return "muon" if is_kernel else "adam"

    return jax.tree.map(label, params)


def _as_matrices(kernels: Any) -> Any:
    return jax.tree.map(lambda p: MuonDimensionNumbers(tuple(range(p.ndim - 1)), -1), kernels)


def _orthogonalized(kernels: Any) -> Any:
    leaves, tree = jax.tree.flatten(kernels)
    flat = [kernel.reshape(-1, kernel.shape[-1]) for kernel in leaves]
    lying = [m.T if len(m) > m.shape[1] else m for m in flat]
    stacks = collections.defaultdict(list)
    for i, matrix in enumerate(lying):
        stacks[_stack_of(matrix)].append(i)
    for members in stacks.values():
        for i, result in zip(members, _together([lying[i] for i in members]), strict=True):
            upright = result.T if len(flat[i]) > flat[i].shape[1] else result
            leaves[i] = _UPDATE_SIZE * math.sqrt(result.shape[1]) * upright.reshape(leaves[i].shape)
    return jax.tree.unflatten(tree, leaves)


def _stack_of(matrix: Matrix) -> tuple[int, ...]:
    """A CPU pays for padding. An accelerator pays for each product that it tunes and launches."""
    return matrix.shape if jax.default_backend() == "cpu" else ((len(matrix) - 1).bit_length(),)


def _together(matrices: list[Matrix]) -> list[Matrix]:
    """Newton–Schulz's iteration on one stack. Padding with zeros changes no result."""
    rows, columns = (max(m.shape[axis] for m in matrices) for axis in (0, 1))
    stack = jnp.stack(
        [jnp.pad(m, ((0, rows - len(m)), (0, columns - m.shape[1]))) for m in matrices]
    )
    axes = MuonDimensionNumbers(1, 2)
    iteration = scale_by_muon(beta=0.0, nesterov=False, weight_dimension_numbers=axes)
    results: Any = iteration.update(stack, iteration.init(stack))[0]
    return [result[: len(m), : m.shape[1]] for result, m in zip(results, matrices, strict=True)]
