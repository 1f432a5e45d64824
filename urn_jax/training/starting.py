"""Where each stage starts from."""

import dataclasses
import functools
from typing import Any

import jax
import optax
from etils import epath
from ml_collections import ConfigDict

from urn_jax import config as configs
from urn_jax.core.errors import InputError
from urn_jax.detector.weights import Weights
from urn_jax.model import Architecture, Stage1, Stage2, Variables, inherit, initialize
from urn_jax.runtime import hosts
from urn_jax.training import imagenet
from urn_jax.training import workdir as workdirs
from urn_jax.training.checkpoints import Checkpoints
from urn_jax.training.losses import LossWeights
from urn_jax.training.steps import Recipe, TrainState, initial_state
from urn_jax.uncertainty import Sampling
from urn_jax.uncertainty.network import members

_LARGE = 5_000_000


def recipe(config: ConfigDict, stage: int, images: int) -> Recipe:
    """A stage's settings, for a training split of `images`."""
    settings = config[f"stage{stage}"].to_dict()
    epochs, steps = settings.pop("epochs"), settings.pop("steps")
    for key in ("loss", "crops", "stage1_from", "ensemble"):
        settings.pop(key, None)
    arch = configs.build(Architecture, config, "model")
    if arch.remat is None:
        arch = dataclasses.replace(arch, remat=jax.default_backend() == "cpu")
    return Recipe(
        arch,
        configs.build(Sampling, config, "sampling"),
        configs.build(LossWeights, config, f"stage{stage}.loss"),
        steps=-(-epochs * images // config.batch_size) if steps is None else steps,
        **settings,
    )


def _random_state(stage: int, recipe: Recipe, seed: int) -> TrainState:
    module = Stage1(recipe.arch) if stage == 1 else Stage2(recipe.arch)
    for_weights, for_dropout = jax.random.split(jax.random.fold_in(jax.random.key(seed), stage))
    return initial_state(recipe, initialize(module, for_weights), for_dropout)


def state_shapes(stage: int, recipe: Recipe) -> Any:
    return jax.eval_shape(functools.partial(_random_state, stage, recipe, 0))


def first_state(config: ConfigDict, recipe: Recipe, frozen: Variables | None) -> TrainState:
    """Stage 1 starts from ImageNet, and stage 2 from stage 1, unless `init_from` has both."""
    inherited = members(frozen or {})[0]
    if config.init_from:
        weights = Weights.load(None if config.init_from == "shipped" else config.init_from)
        configs.check_same_trunk(config.init_from, weights.config, config)
        inherited = members(weights.stage1)[0] if frozen is None else weights.stage2 or inherited
    elif frozen is None and config.imagenet_weights:
        inherited = imagenet.load(config.imagenet_weights)
    state = jax.device_get(_random_state(1 if frozen is None else 2, recipe, config.seed))
    if optax.tree.size(state.variables) > _LARGE:
        jax.clear_caches()  # The programs that initialised it hold a third of a gigabyte.
    try:
        variables = inherit(state.variables, inherited)
    except ValueError as error:
        raise InputError(
            f"imagenet_weights={config.imagenet_weights!r} do not fit config.model: {error}. "
            "Set it to '' to start from random weights"
        ) from error
    return state._replace(variables=variables, average=state.average and variables)


def borrowed_stage1(config: ConfigDict, workdir: str) -> Variables:
    """The result of another run's stage 1."""

    def read() -> Variables:
        source = epath.Path(workdir)
        source = source if (source / "config.json").exists() else source.parent
        theirs = workdirs.read_config(source)
        configs.check_same_trunk(str(source), theirs, config)
        theirs.sampling = config.sampling  # Stage 1 does not depend on it, and it may name code.
        made_by = recipe(theirs, 1, workdirs.training_images(source))
        like, saved = state_shapes(1, made_by), None
        if (source / "stage1").is_dir():
            with Checkpoints(source / "stage1", read_only=True) as checkpoints:
                saved = checkpoints.latest(like)
                if saved and saved.state.step >= made_by.steps:
                    return checkpoints.selected(saved.state, theirs.select).result
        raise InputError(f"{source}: its stage 1 has not finished")

    return hosts.from_leader(state_shapes(1, recipe(config, 1, 1)).variables, read)
