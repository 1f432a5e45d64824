"""One stage's Orbax checkpoints: the latest few, and the best by validation.

Every process holds the whole state, so the leader alone reads and writes them.
"""

import contextlib
import functools
import json
import logging
import os
import re
import sys
import time
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np
import orbax.checkpoint as ocp
from etils import epath
from orbax.checkpoint import checkpoint_managers as policies

from urn_jax.core.errors import InputError, UrnError
from urn_jax.detector.weights import fingerprint
from urn_jax.training.steps import TrainState

FORMAT = 1

log = logging.getLogger(__name__)


class Checkpoint(NamedTuple):
    """A saved state. For a stage 2, `built_on` is the fingerprint of its stage 1."""

    state: TrainState
    built_on: str


class _Best(policies.PreservationPolicy):
    """Keeps the best by validation. Orbax's own policy fails on opening a damaged checkpoint."""

    def __init__(self, folder: epath.Path) -> None:
        self.merits: dict[int, float | None] = {}
        for path in folder.glob("*/about/metadata"):
            with contextlib.suppress(ValueError, KeyError):
                self.merits[int(path.parent.parent.name)] = json.loads(path.read_text())["merit"]

    def step(self) -> int | None:
        ranked = [(merit, step) for step, merit in self.merits.items() if merit is not None]
        return max(ranked)[1] if ranked else None

    def should_preserve(self, checkpoints: Sequence[Any], *, context: Any) -> list[bool]:
        return [checkpoint.step == self.step() for checkpoint in checkpoints]


class _Manager(ocp.CheckpointManager):
    def reached_preemption(self, step: int) -> bool:
        """Never: asking JAX, as Orbax does whenever it saves, would upset `preemption.watch`."""
        return False


class Checkpoints:
    """One stage's folder of checkpoints. As a context manager, it waits for the last write."""

    def __init__(self, folder: epath.Path, keep: int = 1, *, read_only: bool = False) -> None:
        self.folder, self._read_only = folder, read_only
        if not read_only:
            folder.mkdir(parents=True, exist_ok=True)
        self._best = _Best(folder)
        options = ocp.CheckpointManagerOptions(
            preservation_policy=policies.AnyPreservationPolicy(
                [policies.LatestN(n=keep), self._best]
            ),
            create=False,
            cleanup_tmp_directories=not read_only,
            multiprocessing_options=ocp.options.MultiprocessingOptions(
                active_processes={0} if jax.process_count() > 1 else None
            ),
        )
        self._manager = _Manager(folder, options=options)

    def __enter__(self) -> "Checkpoints":
        return self

    def __exit__(self, *exception: object) -> None:
        with self._writing():
            self._manager.close()

    def save(self, checkpoint: Checkpoint, merit: float | None) -> None:
        """Starts a write, which becomes visible only when it is whole."""
        state = jax.device_get(checkpoint.state)
        about = {"format": FORMAT, "digest": fingerprint(state), "built_on": checkpoint.built_on}
        items = ocp.args.Composite(
            state=ocp.args.StandardSave(state), about=ocp.args.JsonSave({**about, "merit": merit})
        )
        self._best.merits[int(state.step)] = merit
        with self._writing():
            self._manager.save(int(state.step), args=items, force=True)

    def latest(self, like: TrainState) -> Checkpoint | None:
        """The newest checkpoint that is sound. Damaged newer ones are set aside, with a warning."""
        damaged = {}
        for step in sorted(self._manager.all_steps(), reverse=True):
            try:
                checkpoint = self._read(step, like)
            except InputError:
                raise
            except Exception as error:  # Each layer under Orbax has its own errors.
                damaged[step] = str(error).splitlines()[0][:200]
                continue
            for newer, cause in damaged.items():
                log.warning("%s/%d is damaged (%s); using step %d", self.folder, newer, cause, step)
                self._set_aside(newer)
            return checkpoint
        if damaged:
            causes = "; ".join(f"step {step}: {cause}" for step, cause in damaged.items())
            raise InputError(f"{self.folder}: no checkpoint can be read ({causes})")
        return None

    def selected(self, last: TrainState, select: str) -> TrainState:
        """The `last` state, or the best by validation if `select` is "best" and there is one."""
        with self._writing():
            self._manager.wait_until_finished()
        step = self._best.step() if select == "best" else None
        try:
            return last if step is None else self._read(step, last).state
        except Exception as error:
            raise InputError(
                f"{self.folder}/{step}: the best checkpoint is damaged. Use select=last"
            ) from error

    def _read(self, step: int, like: TrainState) -> Checkpoint:
        about = self._manager.restore(
            step, args=ocp.args.Composite(about=ocp.args.JsonRestore())
        ).about
        if about["format"] > FORMAT:
            raise InputError(f"{self.folder}/{step}: written by a newer urn-jax")
        on_host = jax.tree.map(lambda x: np.empty(x.shape, x.dtype), like)
        state = self._manager.restore(
            step, args=ocp.args.Composite(state=ocp.args.StandardRestore(on_host))
        ).state
        if fingerprint(state) != about["digest"]:
            raise ValueError("its arrays do not match their checksum")
        return Checkpoint(state, about["built_on"])

    def _set_aside(self, step: int) -> None:
        self._best.merits.pop(step, None)
        if not self._read_only:
            aside = self.folder / f"damaged-{step}-{time.time_ns()}"
            (self.folder / str(step)).rename(aside)
            self._manager.reload()

    @contextlib.contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except (OSError, ValueError) as error:
            cause = _system_error(error) or str(error).splitlines()[0][:300]
            raise UrnError(
                f"{self.folder}: cannot write a checkpoint: {cause}. Earlier ones are intact"
            ) from error


def _system_error(error: BaseException | None) -> str | None:
    """The operating system's words for an error, such as "No space left on device"."""
    found = re.search(r"os_error_code='(\d+)'", str(error))
    number = int(found[1]) if found else getattr(error, "errno", None)
    return os.strerror(number) if number else None


@functools.cache
def report_failed_writes_once() -> None:
    """Drops the tracebacks that each thread of a failed write prints, for the whole process.

    The failure is still raised, as an `UrnError`. Commands call this; the library never does.
    """
    logging.getLogger("absl").addFilter(
        lambda record: not (record.exc_info and _system_error(record.exc_info[1]))
    )
    usual = sys.unraisablehook

    def hook(unraisable: Any) -> None:
        # Writes that end after the first has failed find Orbax's event loop gone.
        if str(unraisable.exc_value) != "Event loop is closed":
            usual(unraisable)

    sys.unraisablehook = hook
