"""Runs one stage's steps over the device mesh, with validation and checkpoints."""

import contextlib
import dataclasses
import logging
import math
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import jax
from etils import epath

from urn_jax.config import Settings
from urn_jax.config.record import Record
from urn_jax.core.errors import Preempted, UrnError
from urn_jax.data.forge import Forge
from urn_jax.data.samples import Splits
from urn_jax.detector.detector import Detector
from urn_jax.detector.weights import Weights
from urn_jax.evaluation import metrics, pictures, scoring
from urn_jax.runtime import hosts
from urn_jax.training import feeding
from urn_jax.training.checkpoints import Checkpoint, Checkpoints
from urn_jax.training.progress import Progress
from urn_jax.training.stages import Stage, replicated
from urn_jax.training.steps import Scalars, TrainState

_PROFILED = range(10, 15)
# Enough queued work to cover a late batch.
_STEPS_AHEAD = 3

log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class Run:
    """What both stages of a run share."""

    settings: Settings
    workdir: epath.Path
    record: Record
    splits: Splits
    forge: Forge


def train_stage(
    run: Run,
    stage: Stage,
    start: TrainState,
    checkpoints: Checkpoints | None,
    preempted: Callable[[], bool],
) -> TrainState:
    """Trains from `start` to the stage's last step. Only the leader has `checkpoints`."""
    settings, steps = run.settings, range(int(start.step), stage.recipe.steps)
    # An accelerator is kept a few steps ahead. A CPU gains nothing by it, and would stop later.
    ahead = 0 if jax.default_backend() == "cpu" else _STEPS_AHEAD
    logs, state = run.workdir / "logs" / stage.name, replicated(start)
    with contextlib.ExitStack() as stack:
        batches = feeding.batches(settings, run.splits.train, run.forge, stage.number, steps)
        stack.callback(batches.close)
        log.info("Stage %d: compiling its step", stage.number)
        background = stack.enter_context(ThreadPoolExecutor(1))
        compiling = background.submit(stage.update)
        batch, update = next(batches), compiling.result()
        if run.splits.validation and jax.default_backend() != "cpu":
            background.submit(_compile_validation, stage.weights(start.result))
        progress = Progress(logs, steps, settings.batch_size)
        stack.callback(progress.close)
        profiler, unread = stack.enter_context(contextlib.ExitStack()), dict[int, Scalars]()
        for step in range(steps.start + 1, steps.stop + 1):
            if settings.profile and hosts.is_leader() and step - steps.start == _PROFILED.start:
                profiler.enter_context(jax.profiler.trace(str(logs)))
            state, unread[step] = update(state, batch)
            # The next batch is made and sent while the devices work on this one.
            before = time.perf_counter()
            batch = next(batches, batch)
            idle = unread[step]["loss"].is_ready()  # type: ignore[attr-defined]
            waited = time.perf_counter() - before if idle else 0.0
            jax.block_until_ready(unread.get(step - ahead, {}).get("loss"))
            progress.step(step, waited)
            if step - steps.start == _PROFILED.stop:
                profiler.close()

            stop, last = preempted(), step == steps.stop
            validates = bool(run.splits.validation) and (
                last or step % settings.validate_every == 0
            )
            saves = stop or last or validates or step % settings.checkpoint_every == 0
            if saves or step % settings.log_every == 0:
                progress.summarize(step, _finite(stage, unread))
                unread.clear()
            merit = None
            if validates:
                merit = _validate(run, stage.weights(jax.device_get(state.result)), progress, step)
            if checkpoints and saves:
                checkpoints.save(Checkpoint(state, stage.built_on), merit)
            if stop:
                raise Preempted(
                    f"stopped at stage {stage.number}, step {step}. The same command resumes"
                )
    return jax.device_get(state)


def _finite(stage: Stage, by_step: dict[int, Scalars]) -> list[Scalars]:
    """Fetches some steps' scalars, which is done before any checkpoint. All must be finite."""
    fetched = jax.device_get(by_step)
    for step, scalars in fetched.items():
        if not all(map(math.isfinite, scalars.values())):
            raise UrnError(
                f"stage {stage.number}, step {step}: the loss or its gradient is not finite. "
                f"Earlier checkpoints are kept. Try a lower {stage.name}.learning_rate, or a "
                "clip_norm"
            )
    return list(fetched.values())


def _compile_validation(weights: Weights) -> None:
    """While an accelerator trains. The hosts of a job must compile in one order, so they wait."""
    if jax.process_count() == 1:
        Detector(weights).compile()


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
