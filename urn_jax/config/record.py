"""`config.json`: a work directory's record of which run it holds."""

import dataclasses
import json
from collections.abc import Mapping
from typing import Any

from etils import epath
from flax import traverse_util

from urn_jax.config import schema
from urn_jax.core.errors import InputError
from urn_jax.core.files import PathLike, write_json

FORMAT = 2
FILE_NAME = "config.json"


@dataclasses.dataclass(frozen=True)
class Record:
    """A run's settings, and the data that it was begun on.

    Attributes:
        values: The settings by dotted key. They are not held to today's rules, so that a run can
            still be read after one is added.
        data_digest: Of the images and masks that it trains and validates on.
        training_images: The length of an epoch.
        split_by_file: Whether folders of images were split by file, and read without their
            `origins.csv`. So were those of all runs of format 1, which keep their split.
        keeps_gates: Whether it began before `model.gates` existed. It then goes on with gates,
            although the paper's configs now turn them off.
    """

    values: Mapping[str, Any]
    data_digest: str
    training_images: int
    split_by_file: bool = True
    keeps_gates: bool = True


def workdir_of(config: PathLike | None) -> epath.Path | None:
    """RUN, if `config` is `RUN/config.json`."""
    path = epath.Path(config or "")
    return path.parent if path.name == FILE_NAME else None


def exists(workdir: epath.Path) -> bool:
    return (workdir / FILE_NAME).exists()


def read(workdir: epath.Path) -> Record:
    path = workdir / FILE_NAME
    try:
        stored = dict(json.loads(path.read_text()))
        run = dict(stored.pop("run"))
        if run.pop("format") <= FORMAT:
            return Record(schema.typed(stored), **run)
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path}: not the config of a urn-jax run: {error!r}") from error
    raise InputError(f"{path}: written by a newer urn-jax")


def write(workdir: epath.Path, record: Record) -> None:
    run = {"format": FORMAT, **dataclasses.asdict(record)}
    values = traverse_util.unflatten_dict(run.pop("values"), sep=".")
    write_json(workdir / FILE_NAME, {**values, "run": run})
