"""A whole run: check the inputs, train or resume each stage, calibrate, and export the weights."""

import contextlib
import dataclasses
import logging
from collections.abc import Callable

import jax

from urn_jax.config import Settings, record
from urn_jax.config.record import Record
from urn_jax.core import files
from urn_jax.core.errors import InputError
from urn_jax.data import checks, datasets
from urn_jax.detector.detector import Detector
from urn_jax.detector.weights import FILE_NAME, Weights
from urn_jax.evaluation import protocol
from urn_jax.evaluation.protocols import standard
from urn_jax.model import Variables
from urn_jax.runtime import hosts
from urn_jax.training import finishing, preemption, starting
from urn_jax.training import workdir as workdirs
from urn_jax.training.checkpoints import Checkpoints
from urn_jax.training.loop import Run, train_stage
from urn_jax.training.stages import CoarseStage, RefiningStage, Stage
from urn_jax.training.steps import TrainState
from urn_jax.uncertainty.network import ensemble_of

log = logging.getLogger(__name__)


def train(settings: Settings, workdir: files.PathLike) -> Weights:
    """Brings the run in `workdir` to its end from wherever it stands, and tests the result."""
    settings, folder = settings.with_absolute_paths(), workdirs.located(workdir)
    settings.sampling.check_functions()
    _check_batch(settings.batch_size)
    stored = workdirs.begun(folder) if hosts.is_leader() else None
    keeps_gates = hosts.gather(bool(stored and stored.keeps_gates))[0]
    if keeps_gates and not settings.model.gates:
        log.info("This run began before model.gates could be turned off, so it keeps its gates")
        settings = settings.changed({"model.gates": True})
    if settings.model.dtype == "auto":  # A run that began with a type of its own keeps it.
        dtype = hosts.gather(stored.values["model.dtype"] if stored else "auto")[0]
        settings = settings.changed({"model.dtype": dtype})
    if hosts.is_leader() and not (stored and stored.values == settings.stored()):
        settings.check_trainable()  # No newer rule strands a stored run.
    by_file = hosts.gather(hosts.is_leader() and _splits_by_file(settings, stored))[0]
    splits, forge = datasets.load(settings, by_file)
    digest = checks.check(splits, forge)
    ours = Record(settings.stored(), digest, len(splits.train), by_file, keeps_gates)
    log.info("Images: %d to train on, %d to validate on, %d to test on", *map(len, splits))
    run = Run(settings, folder, ours, splits, forge)

    with contextlib.ExitStack() as stack:
        if hosts.is_leader():
            stack.enter_context(files.locked(folder))
            workdirs.check_same_run(folder, ours)
            if not settings.stage2.skipped and not workdirs.has_checkpoints(folder, 2):
                starting.start_of(settings, folder)  # If it is gone, say so before stage 1.
        with preemption.watch() as preempted:
            weights = _train_stages(run, preempted)
        weights = dataclasses.replace(weights, name=folder.name)
        weights = finishing.calibrated(weights, splits.validation)
        if hosts.is_leader():
            record.write(folder, ours)
            files.write_bytes(folder / FILE_NAME, weights.to_bytes())
        result = standard.run(Detector(weights), splits.test, protocol.Options())
        result.save(folder)
        log.info("%s", result.summary)
    return weights


def _splits_by_file(settings: Settings, stored: Record | None) -> bool:
    """Whether to split by file: only if the stored run did, or one that lends its stage 1."""
    if stored:
        return stored.split_by_file
    paths = filter(None, (settings.stage2.stage1_from, *settings.stage2.ensemble))
    lenders = [record.read(starting.lender(path)) for path in paths]
    return any(r.split_by_file and r.values["data.root"] == settings.data.root for r in lenders)


def _check_batch(size: int) -> None:
    devices = jax.device_count()
    if size % devices:
        below = size - size % devices
        sizes = " or ".join(str(n) for n in (below, below + devices) if n)
        raise InputError(
            f"config: batch_size {size} does not divide over {devices} devices. Try {sizes}"
        )


def _train_stages(run: Run, preempted: Callable[[], bool]) -> Weights:
    settings, images = run.settings, len(run.splits.train)
    others = [starting.borrowed_stage1(settings, other) for other in settings.stage2.ensemble]
    if settings.stage2.stage1_from:
        own = starting.borrowed_stage1(settings, settings.stage2.stage1_from)
    else:
        own = _complete(run, CoarseStage(settings, images), preempted)
    stage1 = ensemble_of([own, *others])
    if settings.stage2.skipped:
        return Weights(settings, stage1)
    refining = RefiningStage(settings, images, stage1)
    return refining.weights(_complete(run, refining, preempted))


def _complete(run: Run, stage: Stage, preempted: Callable[[], bool]) -> Variables:
    """Trains whatever steps a stage still lacks, and returns its result."""
    like = stage.state_shapes()
    with contextlib.ExitStack() as stack:
        checkpoints = None
        if hosts.is_leader():
            folder, keep = run.workdir / stage.name, run.settings.keep_checkpoints
            checkpoints = stack.enter_context(Checkpoints(folder, keep))

        def start() -> TrainState:
            assert checkpoints
            state = _resumed(stage, checkpoints, like)
            state = state or stage.first_state(starting.start_of(run.settings, run.workdir))
            record.write(run.workdir, run.record)
            return state

        def selected() -> TrainState:
            assert checkpoints
            return checkpoints.selected(state, run.settings.select)

        state = hosts.from_leader(like, start)
        if state.step < stage.recipe.steps:
            state = train_stage(run, stage, state, checkpoints, preempted)
        return hosts.from_leader(like, selected).result


def _resumed(stage: Stage, checkpoints: Checkpoints, like: TrainState) -> TrainState | None:
    """The stage's latest saved state, which is refused if the run cannot go on from it."""
    saved, steps = checkpoints.latest(like), stage.recipe.steps
    if not saved:
        return None
    if saved.built_on != stage.built_on:
        raise InputError(
            f"{checkpoints.folder}: was built on another stage 1 than this run now has. Move that "
            "folder away, and the same command trains stage 2 afresh"
        )
    if saved.state.step > steps:
        raise InputError(
            f"{checkpoints.folder}: has {saved.state.step} steps already, and the config asks for "
            f"{steps}. Choose another --workdir"
        )
    log.info("Stage %d: found step %d of %d", stage.number, saved.state.step, steps)
    return saved.state
