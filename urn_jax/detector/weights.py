"""A trained model as one safetensors file, which runs no code when it is loaded."""

import dataclasses
import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jax
import numpy as np
import safetensors.numpy
from etils import epath
from flax import traverse_util

from urn_jax.config import Settings
from urn_jax.config.keys import Mark
from urn_jax.core.errors import InputError
from urn_jax.core.files import PathLike
from urn_jax.detector.calibration import Calibration
from urn_jax.model import Variables

FORMAT = 2
FILE_NAME = "weights.safetensors"
SHIPPED = Path(__file__).parents[1] / "shipped" / FILE_NAME


@dataclasses.dataclass(frozen=True)
class Weights:
    """Both stages, how to run them, and how to read their score. `stage2` may be absent.

    A file keeps only the settings that prediction needs, since the rest hold their owner's paths.
    """

    settings: Settings
    stage1: Variables
    stage2: Variables | None = None
    calibration: Calibration = Calibration()
    name: str = "unnamed"

    @property
    def digest(self) -> str:
        return fingerprint((self.stage1, self.stage2))

    def changed(self, values: Mapping[str, Any]) -> "Weights":
        """With other settings, by dotted key. Any that alters results voids the calibration."""
        settings, calibration = self.settings.changed(values), self.calibration
        as_before = settings.changed(self.settings.values(Mark.NEUTRAL))
        if as_before.values(Mark.WEIGHTS) != self.settings.values(Mark.WEIGHTS):
            calibration = calibration.voided()
        return dataclasses.replace(self, settings=settings, calibration=calibration)

    def to_bytes(self) -> bytes:
        stages = {"stage1": self.stage1, "stage2": self.stage2 or {}}
        arrays = traverse_util.flatten_dict(stages, sep="/")
        header = {
            "format": FORMAT,
            "name": self.name,
            "digest": self.digest,
            "config": self.settings.stored(Mark.WEIGHTS),
            "calibration": dataclasses.asdict(self.calibration),
        }
        arrays = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
        return safetensors.numpy.save(arrays, {"urn_jax": json.dumps(header)})

    @classmethod
    def from_bytes(cls, data: bytes) -> "Weights":
        stages = traverse_util.unflatten_dict(safetensors.numpy.load(data), sep="/")
        metadata = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")]).get("__metadata__")
        if "urn_jax" not in (metadata or {}):
            raise ValueError("it was not written by urn-jax")
        header = json.loads(metadata["urn_jax"])
        if header["format"] > FORMAT:
            raise ValueError(f"its format {header['format']} needs a newer urn-jax")
        weights = cls(
            Settings.of(header["config"]),
            stages["stage1"],
            stages.get("stage2"),
            Calibration(**header["calibration"]).as_shown(),
            header["name"],
        )
        if weights.digest != header["digest"]:
            raise ValueError("its arrays do not match their checksum")
        return weights

    @classmethod
    def load(cls, source: PathLike | None = None) -> "Weights":
        """Reads a work directory, a weights file, or by default the weights in the package."""
        path = epath.Path(source or SHIPPED)
        if path.is_dir():
            if not (path / FILE_NAME).exists():
                raise InputError(
                    f"{path}: no {FILE_NAME}. If this is an unfinished run, repeat its training "
                    "command to finish it"
                )
            path /= FILE_NAME
        try:
            return cls.from_bytes(path.read_bytes())
        except (OSError, ValueError, KeyError, TypeError, safetensors.SafetensorError) as error:
            raise InputError(f"{path}: cannot load weights: {error}") from error


def fingerprint(tree: Any) -> str:
    """SHA-256 of the bytes of every array in a tree."""
    digest = hashlib.sha256()
    for leaf in jax.tree.leaves(tree):
        digest.update(np.ascontiguousarray(leaf).data)
    return digest.hexdigest()
