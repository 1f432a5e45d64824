"""Runs one stage's steps over the device mesh, with validation and checkpoints."""

import contextlib
import dataclasses
import functools
import math
import time
from collections.abc import Callable, Generator
from typing import Any

import jax
import numpy as np
from etils import epath
from ml_collections import ConfigDict

from urn_jax import runtime
from urn_jax.core.errors import Preempted, UrnError
from urn_jax.data import pipeline
from urn_jax.data.forge import Forge
from urn_jax.data.samples import Splits
from urn_jax.detector.detector import Detector
from urn_jax.detector.weights import Weights, fingerprint
from urn_jax.evaluation import metrics, pictures, scoring
from urn_jax.model import Variables
from urn_jax.model.decoder import with_merged_kernels
from urn_jax.runtime import hosts
from urn_jax.training.checkpoints import Checkpoint, Checkpoints
from urn_jax.training.progress import Progress
from urn_jax.training.steps import Batch, Recipe, Scalars, TrainState, stage1_step, stage2_step

Step = Callable[[TrainState, Batch], tuple[TrainState, Scalars]]

_PROFILED = range(10, 15)


@dataclasses.dataclass(frozen=True)
class Run:
    """What both stages of a run share."""

    config: ConfigDict
    workdir: epath.Path
    splits: Splits
    forge: Forge


@functools.cache
def jitted(step: Callable[..., Any], recipe: Recipe) -> Any:
    whole = runtime.shardings(jax.devices())[1]
    return jax.jit(
        functools.partial(step, recipe),
        out_shardings=whole,
        donate_argnums=0,
        compiler_options=runtime.compiler_options(),
    )


def replicated(tree: Any) -> Any:
    """A copy of `tree` on every device."""
    whole = runtime.shardings(jax.devices())[1]
    return jax.tree.map(lambda x: jax.make_array_from_process_local_data(whole, np.array(x)), tree)


def sharded(batch: Batch) -> Batch:
    """The global batch, from this process's rows of it."""
    split = runtime.shardings(jax.devices())[0]
    return {name: jax.make_array_from_process_local_data(split, x) for name, x in batch.items()}


def compiled_step(recipe: Recipe, frozen: Variables | None) -> Step:
    """Stage 1's step, or stage 2's over a `frozen` stage 1. It consumes the state it is given."""
    if frozen is None:
        return jitted(stage1_step, recipe)
    return functools.partial(
        jitted(stage2_step, recipe), frozen=replicated(with_merged_kernels(frozen))
    )


def train_stage(
    run: Run,
    recipe: Recipe,
    start: TrainState,
    frozen: Variables | None,
    checkpoints: Checkpoints | None,
    preempted: Callable[[], bool],
) -> TrainState:
    """Trains from `start` to the recipe's last step. Only the leader has `checkpoints`."""
    config, stage = run.config, 1 if frozen is None else 2
    steps = range(int(start.step), recipe.steps)
    update, state = compiled_step(recipe, frozen), replicated(start)
    logs = run.workdir / "logs" / f"stage{stage}"
    with contextlib.ExitStack() as stack:
        progress = Progress(logs, steps, config.batch_size, config.log_every)
        stack.callback(progress.close)
        batches = stack.enter_context(contextlib.closing(_device_batches(run, stage, steps)))
        batch, profiler = next(batches), stack.enter_context(contextlib.ExitStack())
        for step in range(steps.start + 1, steps.stop + 1):
            if config.profile and hosts.is_leader() and step - steps.start == _PROFILED.start:
                profiler.enter_context(jax.profiler.trace(str(logs)))
            state, scalars = update(state, batch)
            # The next batch is made and sent while the devices work on this one.
            before = time.perf_counter()
            batch = next(batches, batch)
            idle = scalars["loss"].is_ready()  # type: ignore[attr-defined]
            waited = time.perf_counter() - before if idle else 0.0
            values = {key: float(value) for key, value in jax.device_get(scalars).items()}
            if not all(map(math.isfinite, values.values())):
                raise UrnError(
                    f"stage {stage}, step {step}: the loss or its gradient is not finite. Earlier "
                    f"checkpoints are kept. Try a lower stage{stage}.learning_rate, or a clip_norm"
                )
            progress.step(step, values, waited)
            if step - steps.start == _PROFILED.stop:
                profiler.close()

            stop, last, merit = preempted(), step == steps.stop, None
            if run.splits.validation and (last or step % config.validate_every == 0):
                merit = _validate(run, jax.device_get(state.result), frozen, progress, step)
            due = stop or last or merit is not None or step % config.checkpoint_every == 0
            if checkpoints and due:
                checkpoints.save(Checkpoint(state, fingerprint(frozen) if frozen else ""), merit)
            if stop:
                raise Preempted(f"stopped at stage {stage}, step {step}. The same command resumes")
    return jax.device_get(state)


def _device_batches(run: Run, stage: int, steps: range) -> Generator[Batch, None, None]:
    dataset = pipeline.batches(
        run.config,
        run.splits.train,
        run.forge,
        stage=stage,
        steps=steps,
        process=jax.process_index(),
        processes=jax.process_count(),
    )
    with contextlib.closing(iter(dataset)) as batches:
        yield from map(sharded, batches)


def _validate(
    run: Run, variables: Variables, frozen: Variables | None, progress: Progress, step: int
) -> float | None:
    """Logs the validation figures, and returns the one that ranks checkpoints: F1 + AUC."""
    stages = (variables, None) if frozen is None else (frozen, variables)
    detector, samples = Detector(Weights(run.config, *stages)), run.splits.validation
    figures = metrics.summarize(scoring.score(detector, samples).final)
    picture = None
    if hosts.is_leader():
        picture = pictures.examples(scoring.predictions(detector, pictures.spread(samples, 3, 1)))
    progress.validated(step, figures, picture)
    ranked = [value for value in (figures["f1"], figures["auc"]) if value is not None]
    return sum(ranked) if ranked else figures["acc"]
