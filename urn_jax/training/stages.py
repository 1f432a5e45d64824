"""The two stages of a run: what each one trains, what it starts from, and its compiled step."""

import abc
import dataclasses
import functools
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, ClassVar

import jax
import numpy as np
import optax
from jaxtyping import PRNGKeyArray

from urn_jax.config import Settings
from urn_jax.core.errors import InputError
from urn_jax.detector.weights import Weights, fingerprint
from urn_jax.model import Stage1, Stage2, Variables, inherit, initialize, with_merged_kernels
from urn_jax.runtime import programs
from urn_jax.runtime.devices import host_device, placed, shardings
from urn_jax.training import feeding, imagenet
from urn_jax.training.steps import (
    Batch,
    Recipe,
    Scalars,
    TrainState,
    initial_state,
    stage1_step,
    stage2_step,
)
from urn_jax.uncertainty.network import members

Module = Stage1 | Stage2
Update = Callable[[TrainState, Batch], tuple[TrainState, Scalars]]

# The programs that initialise more parameters than this hold a third of a gigabyte.
_LARGE = 5_000_000


def replicated(tree: Any) -> Any:
    """A copy of `tree` on every device."""
    whole = shardings(jax.devices())[1]
    return jax.tree.map(lambda x: jax.make_array_from_process_local_data(whole, np.array(x)), tree)


@functools.cache
def _jitted(step: Callable[..., Any], recipe: Recipe) -> Any:
    whole = shardings(jax.devices())[1]
    return programs.jit(functools.partial(step, recipe), out_shardings=whole, donate_argnums=0)


def _random_state(module: Module, recipe: Recipe, key: PRNGKeyArray) -> TrainState:
    for_weights, for_dropout = jax.random.split(key)
    return initial_state(recipe, initialize(module, for_weights), for_dropout)


@functools.cache
def _state_shapes(module: Module, recipe: Recipe) -> Any:
    return jax.eval_shape(lambda: _random_state(module, recipe, jax.random.key(0)))


@dataclasses.dataclass(frozen=True)
class Stage(abc.ABC):
    """One stage of a run whose training split has `images` images."""

    settings: Settings
    images: int

    number: ClassVar[int]
    module: ClassVar[type[Module]]
    step: ClassVar[Callable[..., Any]]

    @property
    def name(self) -> str:
        """The name of its section in the config, and of its folders in the work directory."""
        return f"stage{self.number}"

    @functools.cached_property
    def recipe(self) -> Recipe:
        arch, own = self.settings.model, self.settings.stage(self.number)
        if arch.remat is None:
            arch = dataclasses.replace(arch, remat=jax.default_backend() == "cpu")
        by_epochs = -(-own.epochs * self.images // self.settings.batch_size)
        steps = by_epochs if own.steps is None else own.steps
        return Recipe(arch, self.settings.sampling, own, steps)

    @property
    def built_on(self) -> str:
        """The fingerprint of the frozen variables that it depends on, if any."""
        return ""

    def traced(self, batch: Batch) -> Any:
        """Its step for batches of that shape, ready to lower. It needs no data and no weights."""
        whole = shardings(jax.devices())[1]
        state, read = placed((self.state_shapes(), jax.eval_shape(self._read_only)), whole)
        return _jitted(type(self).step, self.recipe).trace(state, batch, *read)

    def update(self) -> Update:
        """Its step, compiled for every shape of batch. It consumes the state that it is given."""
        batches = feeding.shapes(self.settings, self.number)
        # A CPU has no memory to spare, and the hosts of a job must autotune in one order.
        together = jax.default_backend() != "cpu" and jax.process_count() == 1
        with ThreadPoolExecutor(len(batches) if together else 1) as pool:
            jobs = {b["masks"].shape: pool.submit(self.traced(b).lower().compile) for b in batches}
        compiled = {shape: job.result() for shape, job in jobs.items()}
        read = replicated(self._read_only())
        return lambda state, batch: compiled[batch["masks"].shape](state, batch, *read)

    def _read_only(self) -> tuple[Variables, ...]:
        """What its step takes beside a state and a batch."""
        return ()

    @abc.abstractmethod
    def weights(self, variables: Variables) -> Weights:
        """The model that ends with this stage, if its result is `variables`."""

    @abc.abstractmethod
    def _inherited(self, start: Weights | None) -> tuple[str, Variables]:
        """The key that says where its first variables come from, and those variables."""

    def _pretrained(self) -> tuple[str, Variables]:
        source = self.settings.imagenet_weights
        return "imagenet_weights", imagenet.load(source) if source else {}

    def state_shapes(self) -> Any:
        return _state_shapes(self.module(self.recipe.arch), self.recipe)

    def first_state(self, start: Weights | None) -> TrainState:
        """The state at step 0. `start` holds the weights that `init_from` names."""
        key, inherited = self._inherited(start)
        with jax.default_device(host_device()):
            random = jax.random.fold_in(jax.random.key(self.settings.seed), self.number)
            state = jax.device_get(
                _random_state(self.module(self.recipe.arch), self.recipe, random)
            )
        if optax.tree.size(state.variables) > _LARGE:
            jax.clear_caches()
        try:
            variables = inherit(state.variables, inherited)
        except ValueError as error:
            raise InputError(
                f"{key}={getattr(self.settings, key)!r} does not fit config.model: {error}. "
                "Set it to '' to start without it"
            ) from error
        return state._replace(variables=variables, average=state.average and variables)


class CoarseStage(Stage):
    """Stage 1. It starts from `init_from`, or else from ImageNet or from random weights."""

    number, module, step = 1, Stage1, stage1_step

    def weights(self, variables: Variables) -> Weights:
        return Weights(self.settings, variables)

    def _inherited(self, start: Weights | None) -> tuple[str, Variables]:
        if start:
            return "init_from", members(start.stage1)[0]
        return self._pretrained()


@dataclasses.dataclass(frozen=True)
class RefiningStage(Stage):
    """Stage 2, over a `frozen` stage 1. It starts from that, unless `init_from` has a stage 2."""

    frozen: Variables

    number: ClassVar = 2
    module: ClassVar = Stage2
    step: ClassVar = stage2_step

    @functools.cached_property
    def built_on(self) -> str:
        return fingerprint(self.frozen)

    def _read_only(self) -> tuple[Variables, ...]:
        return (with_merged_kernels(self.frozen),)

    def weights(self, variables: Variables) -> Weights:
        return Weights(self.settings, self.frozen, variables)

    def _inherited(self, start: Weights | None) -> tuple[str, Variables]:
        if self.settings.stage2.fresh:
            return self._pretrained()
        return "init_from", (start and start.stage2) or members(self.frozen)[0]
