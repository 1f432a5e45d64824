"""One update of each stage: pure functions from a state and a batch to the next state."""

import dataclasses
import functools
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, PRNGKeyArray, Scalar

from urn_jax.config.schema import StageSettings
from urn_jax.model import Architecture, Stage1, Stage2, Variables
from urn_jax.training.losses import splice_loss
from urn_jax.training.muon import muon
from urn_jax.uncertainty import Network, Sampling
from urn_jax.uncertainty.dropout import bernoulli
from urn_jax.uncertainty.measures import Samples

Batch = Mapping[str, Any]
"""`images` (uint8), `masks` (bool) and, if the images are padded, `sizes`."""
Scalars = dict[str, Scalar]


@dataclasses.dataclass(frozen=True)
class Recipe:
    """Everything static about a stage's update. `steps` is the stage's length."""

    arch: Architecture
    sampling: Sampling
    stage: StageSettings
    steps: int

    def schedule(self, step: Any) -> Scalar:
        """The learning rate at a step: a linear rise, a flat top, and a linear fall."""
        stage = self.stage
        rise = (step + 1) / max(stage.warmup * self.steps, 1)
        fall = (self.steps - step) / (stage.decay * self.steps) if stage.decay else 1.0
        return stage.learning_rate * jnp.clip(jnp.minimum(rise, fall), 0, 1)

    def transformation(self) -> optax.GradientTransformation:
        stage = self.stage
        clip = optax.clip_by_global_norm(stage.clip_norm) if stage.clip_norm else optax.identity()
        if stage.optimizer == "muon":
            descend = muon(self.schedule, stage.weight_decay)
        else:
            matrices = functools.partial(jax.tree.map, lambda p: p.ndim > 1)
            descend = optax.adamw(self.schedule, weight_decay=stage.weight_decay, mask=matrices)
        return optax.chain(clip, descend)


class TrainState(NamedTuple):
    """All that a stage needs to go on. Its data position is `step`."""

    step: Array
    key: Array
    variables: Variables
    opt_state: optax.OptState
    average: Variables | None

    @property
    def result(self) -> Variables:
        """The variables to predict with."""
        return self.variables if self.average is None else self.average

    def step_key(self) -> PRNGKeyArray:
        return jax.random.fold_in(jax.random.wrap_key_data(self.key), self.step)


@functools.partial(jax.jit, static_argnums=0)
def initial_state(recipe: Recipe, variables: Variables, key: PRNGKeyArray) -> TrainState:
    return TrainState(
        step=jnp.zeros((), jnp.int32),
        key=jax.random.key_data(key),
        variables=variables,
        opt_state=recipe.transformation().init(variables["params"]),
        average=variables if recipe.stage.average else None,
    )


def _update(
    recipe: Recipe, state: TrainState, batch: Batch, forward: Callable[..., Any]
) -> tuple[TrainState, Scalars]:
    def objective(params: Any) -> tuple[Scalar, Any]:
        variables = {**state.variables, "params": params}
        logits, updated = forward(variables, train=True, mutable=["batch_stats"])
        loss, terms = splice_loss(logits, batch["masks"], batch.get("sizes"), recipe.stage.loss)
        return loss, (terms, updated)

    params = state.variables["params"]
    (loss, (terms, updated)), grads = jax.value_and_grad(objective, has_aux=True)(params)
    updates, opt_state = recipe.transformation().update(grads, state.opt_state, params)
    variables = {**updated, "params": optax.apply_updates(params, updates)}
    average = state.average
    if average is not None:
        # Early on, the window is the last tenth of the steps so far.
        share = jnp.maximum(1 - recipe.stage.average, 9 / (state.step + 9))
        average = jax.tree.map(lambda old, new: old + share * (new - old), average, variables)
    state = TrainState(state.step + 1, state.key, variables, opt_state, average)
    return state, {"loss": loss, **terms, "gradient_norm": optax.tree.norm(grads)}


def stage1_step(recipe: Recipe, state: TrainState, batch: Batch) -> tuple[TrainState, Scalars]:
    """Trains the coarse network, with a dropout mask for each image."""
    dropout = bernoulli(state.step_key(), recipe.arch.dropout_rate, shared=False)

    def forward(variables: Variables, **mode: Any) -> Any:
        inputs = batch["images"], batch.get("sizes")
        return Stage1(recipe.arch).apply(variables, *inputs, dropout=dropout, **mode)

    return _update(recipe, state, batch, forward)


def stage2_step(
    recipe: Recipe, state: TrainState, batch: Batch, frozen: Variables
) -> tuple[TrainState, Scalars]:
    """Trains the refining network on samples of the `frozen` stage 1, which is only read."""
    inputs = batch["images"], batch.get("sizes")
    samples = recipe.sampling.draw(Network(recipe.arch, frozen), *inputs, state.step_key())
    return refining_step(recipe, state, batch, samples)


def refining_step(
    recipe: Recipe, state: TrainState, batch: Batch, samples: Samples
) -> tuple[TrainState, Scalars]:
    """Trains the refining network on these samples of stage 1's logits."""
    images, sizes, sampling = batch["images"], batch.get("sizes"), recipe.sampling
    coarse, uncertainty = sampling.guidance(samples)

    def forward(variables: Variables, **mode: Any) -> Any:
        inputs = images, coarse, uncertainty, sizes
        logits, updated = Stage2(recipe.arch).apply(variables, *inputs, **mode)
        return sampling.blended(logits, samples), updated

    return _update(recipe, state, batch, forward)
