"""Tells whether a work directory holds this run, so that no other is ever written over it."""

import contextlib
import importlib.util
import json

from etils import epath

from urn_jax.config import record
from urn_jax.config.keys import Mark
from urn_jax.config.record import Record
from urn_jax.config.schema import KEYS
from urn_jax.core import files
from urn_jax.core.errors import InputError
from urn_jax.detector import weights

_WORK = ("stage?/*", weights.FILE_NAME)
_RESULTS = ("metrics.json", "examples.png")
_ADVICE = "Choose another --workdir"


def located(workdir: files.PathLike) -> epath.Path:
    """A local folder's absolute path, or a folder in a Cloud Storage bucket."""
    path = files.absolute(workdir)
    if files.is_url(path) and not path.startswith("gs://"):
        raise InputError(f"{path}: a work directory must be a local folder, or begin with gs://")
    if files.is_url(path) and not importlib.util.find_spec("gcsfs"):
        raise InputError(f"{path}: writing to a bucket needs `pip install gcsfs`")
    return epath.Path(path)


def _matching(workdir: epath.Path, *patterns: str) -> list[epath.Path]:
    return [path for pattern in patterns for path in workdir.glob(pattern)]


def begun(workdir: epath.Path) -> Record | None:
    """The record of the run in `workdir`, if that got far enough to have anything to lose."""
    return record.read(workdir) if record.exists(workdir) and _matching(workdir, *_WORK) else None


def has_checkpoints(workdir: epath.Path, stage: int) -> bool:
    return bool(_matching(workdir, f"stage{stage}/*"))


def began_at(workdir: epath.Path) -> float:
    """When the run's oldest log or checkpoint was written, by their own stamps. 0 if it has none.

    Unlike the files' times, those stamps survive a copy.
    """
    logs = _matching(workdir, "logs/stage?/events.out.tfevents.*")
    times = [float(path.name.split(".")[3]) for path in logs]
    for path in _matching(workdir, "stage?/*/_CHECKPOINT_METADATA"):
        with contextlib.suppress(ValueError, KeyError):
            times.append(json.loads(path.read_text())["init_timestamp_nsecs"] / 1e9)
    return min(times, default=0)


def check_same_run(workdir: epath.Path, ours: Record) -> None:
    """Raises an `InputError` if `workdir` holds anything but the run that `ours` describes."""
    if not record.exists(workdir):
        if taken := _matching(workdir, *_WORK, *_RESULTS):
            raise InputError(f"{workdir}: has {taken[0]} but no {record.FILE_NAME}. {_ADVICE}")
        return
    theirs = record.read(workdir)
    if not _matching(workdir, *_WORK):
        return
    free = {Mark.FREE, Mark.NEUTRAL} | (set() if has_checkpoints(workdir, 2) else {Mark.STAGE2})
    old, new = theirs.values, ours.values
    changes = [
        f"\n  {name}: {old[name]!r} there, {new[name]!r} now"
        for name, key in KEYS.items()
        if old[name] != new[name] and (Mark.STAGE1 in key.marks or not key.marks & free)
    ]
    if changes:
        raise InputError(f"{workdir}: holds a different run. {_ADVICE}.{''.join(changes)}")
    if theirs.data_digest != ours.data_digest:
        raise InputError(
            f"{workdir}: the training images or masks have changed since it began, or this release "
            f"reads them differently. {_ADVICE}"
        )
