"""A whole run: check the inputs, train or resume each stage, calibrate, and export the weights."""

import contextlib
import itertools
import logging
import os
from collections.abc import Callable

import jax
from etils import epath
from ml_collections import ConfigDict

from urn_jax import config as configs
from urn_jax.core import files
from urn_jax.core.errors import InputError
from urn_jax.data import checks, datasets
from urn_jax.detector.detector import Detector
from urn_jax.detector.weights import FILE_NAME, Weights, fingerprint
from urn_jax.evaluation import standard
from urn_jax.model import Variables
from urn_jax.runtime import hosts
from urn_jax.training import preemption, starting
from urn_jax.training import workdir as workdirs
from urn_jax.training.checkpoints import Checkpoints
from urn_jax.training.finishing import finished
from urn_jax.training.loop import Run, train_stage
from urn_jax.training.steps import Recipe, TrainState
from urn_jax.uncertainty.network import ensemble_of

log = logging.getLogger(__name__)


def train(config: ConfigDict, workdir: str | os.PathLike[str]) -> Weights:
    """Brings the run in `workdir` to its end from wherever it stands, and tests the result."""
    config, folder = configs.with_absolute_paths(config), epath.Path(workdir).resolve()
    configs.check(config)
    _check_batch(config.batch_size)
    splits, forge = datasets.load(config)
    digest = checks.check(splits, forge)
    log.info("Images: %d to train on, %d to validate on, %d to test on", *map(len, splits))
    run = Run(config, folder, splits, forge)
    first, second = (starting.recipe(config, stage, len(splits.train)) for stage in (1, 2))

    with contextlib.ExitStack() as stack:
        if hosts.is_leader():
            stack.enter_context(files.locked(folder))
            workdirs.check_same_run(folder, config, digest)

        def record() -> None:
            workdirs.write_config(folder, config, digest, len(splits.train))

        with preemption.watch() as asked:
            ticks = itertools.count()
            others = [starting.borrowed_stage1(config, other) for other in config.stage2.ensemble]
            if config.stage2.stage1_from:
                stage1 = starting.borrowed_stage1(config, config.stage2.stage1_from)
            else:
                stage1 = _complete(run, first, None, record, lambda: asked(next(ticks)))
            stage1, stage2 = ensemble_of([stage1, *others]), None
            if second.steps:
                stage2 = _complete(run, second, stage1, record, lambda: asked(next(ticks)))

        weights = finished(Weights(config, stage1, stage2, name=folder.name), splits.validation)
        if hosts.is_leader():
            record()
            files.write_bytes(folder / FILE_NAME, weights.to_bytes())
        detector = Detector(weights)
        log.info("%s", standard.table(standard.evaluate(detector, splits.test, folder), detector))
    return weights


def _check_batch(size: int) -> None:
    devices = jax.device_count()
    if size % devices:
        below = size - size % devices
        sizes = " or ".join(str(n) for n in (below, below + devices) if n)
        raise InputError(
            f"config: batch_size {size} does not divide over {devices} devices. Try {sizes}"
        )


def _complete(
    run: Run,
    recipe: Recipe,
    frozen: Variables | None,
    record: Callable[[], None],
    preempted: Callable[[], bool],
) -> Variables:
    """A stage's result, after whatever steps it still lacks. Stage 2 has a `frozen` stage 1."""
    config, stage = run.config, 1 if frozen is None else 2
    folder, like = run.workdir / f"stage{stage}", starting.state_shapes(stage, recipe)
    built_on = fingerprint(frozen) if frozen else ""
    with contextlib.ExitStack() as stack:
        checkpoints = None
        if hosts.is_leader():
            checkpoints = stack.enter_context(Checkpoints(folder, config.keep_checkpoints))

        def start() -> TrainState:
            assert checkpoints
            saved = checkpoints.latest(like)
            if saved and saved.built_on != built_on:
                raise InputError(
                    f"{folder}: was built on another stage 1 than this run now has. Move that "
                    "folder away, and the same command trains stage 2 afresh"
                )
            if saved and saved.state.step > recipe.steps:
                raise InputError(
                    f"{folder}: has {saved.state.step} steps already, and the config asks for "
                    f"{recipe.steps}. Choose another --workdir"
                )
            if saved:
                log.info("Stage %d: found step %d of %d", stage, saved.state.step, recipe.steps)
            state = saved.state if saved else starting.first_state(config, recipe, frozen)
            record()
            return state

        def selected() -> TrainState:
            assert checkpoints
            return checkpoints.selected(state, config.select)

        state = hosts.from_leader(like, start)
        if state.step < recipe.steps:
            state = train_stage(run, recipe, state, frozen, checkpoints, preempted)
        return hosts.from_leader(like, selected).result
