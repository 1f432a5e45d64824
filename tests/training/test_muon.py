import jax
import numpy as np
import optax
import pytest

from tests.helpers import assert_trees_close
from urn_jax.training.muon import muon

KERNELS = {"a": (3, 3, 4, 12), "b": (3, 3, 4, 12), "c": (9, 40), "d": (1, 1, 20, 10), "e": (8, 8)}
OTHERS = {"head": (12, 4), "lift": (1, 16), "bias": (12,)}


@pytest.mark.parametrize("backend", ["cpu", "gpu"])
def test_updates_and_state_are_those_of_optax(rng, monkeypatch, backend):
    """Stored checkpoints hold Optax's state. A GPU's stacks are padded."""
    monkeypatch.setattr(jax, "default_backend", lambda: backend)

    def drawn():
        return {k: rng.standard_normal(s, np.float32) for k, s in (KERNELS | OTHERS).items()}

    axes = dict.fromkeys(OTHERS) | {
        name: optax.contrib.MuonDimensionNumbers(tuple(range(len(shape) - 1)), -1)
        for name, shape in KERNELS.items()
    }
    schedule, params, gradients = optax.linear_schedule(1, 0.5, 2), drawn(), [drawn(), drawn()]
    reference = optax.contrib.muon(
        schedule, beta=0.9, weight_decay=0.1, consistent_rms=0.2, muon_weight_dimension_numbers=axes
    )

    def run(optimizer):
        state, update = optimizer.init(params), jax.jit(optimizer.update)
        for gradient in gradients:
            updates, state = update(gradient, state, params)
        return updates, state

    ours, theirs = run(muon(schedule, 0.1)), run(reference)
    assert jax.tree.structure(ours) == jax.tree.structure(theirs)
    assert_trees_close(ours, theirs)
