"""Runs one stage's steps over the device mesh, with validation and checkpoints."""

import contextlib
import dataclasses
import math
import time
from collections.abc import Callable, Generator

import jax
from etils import epath

from urn_jax.config import Settings
from urn_jax.config.record import Record
from urn_jax.core.errors import Preempted, UrnError
from urn_jax.data import pipeline
from urn_jax.data.forge import Forge
from urn_jax.data.samples import Splits
from urn_jax.detector.detector import Detector
from urn_jax.detector.weights import Weights
from urn_jax.evaluation import metrics, pictures, scoring
from urn_jax.runtime import hosts
from urn_jax.runtime.devices import shardings
from urn_jax.training.checkpoints import Checkpoint, Checkpoints
from urn_jax.training.progress import Progress
from urn_jax.training.stages import Stage, replicated
from urn_jax.training.steps import Batch, TrainState

_PROFILED = range(10, 15)


@dataclasses.dataclass(frozen=True)
class Run:
    """What both stages of a run share."""

    settings: Settings
    workdir: epath.Path
    record: Record
    splits: Splits
    forge: Forge


def sharded(batch: Batch) -> Batch:
    """The global batch, from this process's rows of it."""
    split = shardings(jax.devices())[0]
    return {name: jax.make_array_from_process_local_data(split, x) for name, x in batch.items()}


def train_stage(
    run: Run,
    stage: Stage,
    start: TrainState,
    checkpoints: Checkpoints | None,
    preempted: Callable[[], bool],
) -> TrainState:
    """Trains from `start` to the stage's last step. Only the leader has `checkpoints`."""
    settings, steps = run.settings, range(int(start.step), stage.recipe.steps)
    update, state = stage.update(), replicated(start)
    logs = run.workdir / "logs" / stage.name
    with contextlib.ExitStack() as stack:
        progress = Progress(logs, steps, settings.batch_size, settings.log_every)
        stack.callback(progress.close)
        batches = stack.enter_context(contextlib.closing(_device_batches(run, stage.number, steps)))
        batch, profiler = next(batches), stack.enter_context(contextlib.ExitStack())
        for step in range(steps.start + 1, steps.stop + 1):
            if settings.profile and hosts.is_leader() and step - steps.start == _PROFILED.start:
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
                    f"stage {stage.number}, step {step}: the loss or its gradient is not finite. "
                    f"Earlier checkpoints are kept. Try a lower {stage.name}.learning_rate, or a "
                    "clip_norm"
                )
            progress.step(step, values, waited)
            if step - steps.start == _PROFILED.stop:
                profiler.close()

            stop, last, merit = preempted(), step == steps.stop, None
            if run.splits.validation and (last or step % settings.validate_every == 0):
                merit = _validate(run, stage.weights(jax.device_get(state.result)), progress, step)
            due = stop or last or merit is not None or step % settings.checkpoint_every == 0
            if checkpoints and due:
                checkpoints.save(Checkpoint(state, stage.built_on), merit)
            if stop:
                raise Preempted(
                    f"stopped at stage {stage.number}, step {step}. The same command resumes"
                )
    return jax.device_get(state)


def _device_batches(run: Run, stage: int, steps: range) -> Generator[Batch, None, None]:
    batches = pipeline.batches(
        run.settings,
        run.splits.train,
        run.forge,
        stage=stage,
        steps=steps,
        process=jax.process_index(),
        processes=jax.process_count(),
    )
    with contextlib.closing(batches):
        yield from map(sharded, batches)


def _validate(run: Run, weights: Weights, progress: Progress, step: int) -> float | None:
    """Logs the validation figures, and returns the one that ranks checkpoints: F1 + AUC."""
    detector, samples = Detector(weights), run.splits.validation
    figures = metrics.summarize(scoring.score(detector, samples).final)
    picture = None
    if hosts.is_leader():
        picture = pictures.examples(scoring.predictions(detector, pictures.spread(samples, 3, 1)))
    progress.validated(step, figures, picture)
    ranked = [value for value in (figures["f1"], figures["auc"]) if value is not None]
    return sum(ranked) if ranked else figures["acc"]
