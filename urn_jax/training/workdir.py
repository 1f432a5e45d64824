"""A run's folder: what identifies the run, so that no other is ever written over it."""

import json
from typing import Any

from etils import epath
from ml_collections import ConfigDict

from urn_jax import config as configs
from urn_jax.core.errors import InputError
from urn_jax.core.files import write_json

FORMAT = 1

# These change how a run is carried out, or how long it is, but not which run it is.
_FREE_KEYS = frozenset(
    {"checkpoint_every", "keep_checkpoints", "validate_every", "log_every", "profile", "select"}
    | {"data.workers", "model.remat", "sampling.chunk", "canvases", "fit_masks"}
    | {f"stage{n}.{length}" for n in (1, 2) for length in ("steps", "epochs")}
)
_STAGE1S = ("stage2.stage1_from", "stage2.ensemble")
_OURS = ("stage?/*", "weights.safetensors", "metrics.json", "examples.png")


def _stored(workdir: epath.Path) -> dict[str, Any]:
    path = workdir / "config.json"
    try:
        stored = dict(json.loads(path.read_text()))
        newer = stored["run"]["format"] > FORMAT
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path}: not the config of a urn-jax run: {error!r}") from error
    if newer:
        raise InputError(f"{path}: written by a newer urn-jax")
    return stored


def read_config(workdir: epath.Path) -> ConfigDict:
    return configs.from_dict({k: v for k, v in _stored(workdir).items() if k != "run"})


def training_images(workdir: epath.Path) -> int:
    return int(_stored(workdir)["run"]["training_images"])


def check_same_run(workdir: epath.Path, config: ConfigDict, data_digest: str) -> None:
    """Raises an `InputError` if `workdir` holds anything but this run."""
    advice = "Choose another --workdir"
    if not (workdir / "config.json").exists():
        if taken := [path for pattern in _OURS for path in workdir.glob(pattern)]:
            raise InputError(f"{workdir}: has {taken[0]} but no config.json. {advice}")
        return
    stored = _stored(workdir)
    if not any(workdir.glob("stage?/*")) and not (workdir / "weights.safetensors").exists():
        return  # It stopped before its first checkpoint, so there is nothing to lose.
    old, new = configs.flatten(read_config(workdir)), configs.flatten(configs.stored(config))
    changed = [key for key in new if key not in _FREE_KEYS and old[key] != new[key]]
    if not any(workdir.glob("stage2/*")):  # How stage 2 is trained is open until it has begun.
        changed = [key for key in changed if not key.startswith("stage2.") or key in _STAGE1S]
    if changed:
        lines = "".join(f"\n  {key}: {old[key]!r} there, {new[key]!r} now" for key in changed)
        raise InputError(f"{workdir}: holds a different run. {advice}.{lines}")
    if stored["run"]["data_digest"] != data_digest:
        raise InputError(f"{workdir}: the training images have changed since it began. {advice}")


def write_config(workdir: epath.Path, config: ConfigDict, data_digest: str, images: int) -> None:
    run = {"format": FORMAT, "data_digest": data_digest, "training_images": images}
    write_json(workdir / "config.json", {**configs.to_json(config), "run": run})
