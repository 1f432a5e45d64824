"""Settings of a run: the defaults, config files, command-line overrides, and checks."""

import ast
import copy
import dataclasses
import difflib
import json
import runpy
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

from ml_collections import ConfigDict, config_dict

from urn_jax.core.errors import InputError
from urn_jax.model import Architecture
from urn_jax.uncertainty import Sampling
from urn_jax.uncertainty.sampling import CUSTOM

T = TypeVar("T")

_FUNCTION_KEYS = ("sampler", "measure")
# The keys of `model` that decide stage 1's variables.
_TRUNK = (
    "features",
    "stem_kernel",
    "bottleneck",
    "widths",
    "depths",
    "line_context",
    "decoder_widths",
)


def defaults() -> ConfigDict:
    """The paper's settings. `docs/configuration.md` explains each key."""
    stage = {
        "epochs": 200,
        "optimizer": "adam",
        "learning_rate": 1e-4,
        "warmup": 0.0,
        "decay": 0.0,
        "weight_decay": 0.0,
        "clip_norm": 0.0,
        "average": 0.0,
        "loss": {"bce": 0.7, "dice": 0.3, "image": 0.35, "positive": 8.0, "mining": 0.0},
        "crops": ((64, 128),),
    }
    sampling = dataclasses.asdict(Sampling())
    for key in _FUNCTION_KEYS:
        sampling[key] = config_dict.FieldReference(sampling[key], object)
    return ConfigDict(
        {
            "seed": 0,
            "batch_size": 8,
            "model": {**dataclasses.asdict(Architecture()), "remat": config_dict.placeholder(bool)},
            "sampling": sampling,
            "imagenet_weights": "timm/resnet50.tv_in1k",
            "init_from": "",
            "stage1": {**copy.deepcopy(stage), "steps": config_dict.placeholder(int)},
            "stage2": {
                **stage,
                "steps": config_dict.placeholder(int),
                "stage1_from": "",
                "ensemble": (),
            },
            "select": "last",
            "fit_masks": False,
            "data": {
                "name": "folder",
                "root": "",
                "train_on": (),
                "biofors_root": "",
                "resize": 256,
                "validation": 0.1,
                "validation_groups": (),
                "quarter_turns": 0.5,
                "degrade": 0.1,
                "workers": 0,
            },
            "forge": {
                "share": 0.0,
                "panels": (),
                "microscopy": (),
                "drawn": 0.15,
                "validation": 0,
            },
            "canvases": ((64, 256), (64, 640), (128, 512), (256, 320), (384, 512)),
            "checkpoint_every": 500,
            "keep_checkpoints": 2,
            "validate_every": 500,
            "log_every": 20,
            "profile": False,
        }
    ).lock()


def compact_defaults() -> ConfigDict:
    """A small network at native resolution, trained from scratch with the help of the forge."""
    config = defaults()
    config.model.update(
        features="high_pass",
        stem_kernel=5,
        bottleneck=False,
        widths=(16, 32, 48, 64),
        depths=(1, 1, 1, 1),
        line_context=True,
        decoder_widths=(32, 16, 16),
        dropout_rate=0.125,
        first_dropout=3,
        attention_pools=(2, 4, 8),
        remat=False,
    )
    config.sampling.update(samples=4, measure="entropy")
    config.imagenet_weights = ""
    config.batch_size = 16
    config.data.update(resize=0, quarter_turns=0.0, degrade=0.03)
    config.forge.share = 0.75
    for stage, rate in ((config.stage1, 7e-3), (config.stage2, 1.5e-3)):
        stage.optimizer = "muon"
        stage.loss.update(positive=3.0, dice=0.7, image=0.04)
        stage.update(learning_rate=rate, warmup=0.03, decay=0.6, weight_decay=0.03, clip_norm=1.0)
    return config


def packaged_configs() -> dict[str, Path]:
    """The config files that come with the package, by name."""
    package = Path(__file__).parents[1]
    # A wheel has them inside the package, a checkout beside it.
    folder = package / "configs" if (package / "configs").is_dir() else package.parent / "configs"
    return {path.stem: path for path in sorted(folder.glob("*.py"))}


def load(name: str, overrides: Mapping[str, str] | None = None) -> ConfigDict:
    """Runs a config file, given by path or packaged name, and applies `KEY: TEXT` overrides."""
    packaged = packaged_configs()
    path = Path(name) if Path(name).is_file() else packaged.get(name)
    if path is None:
        raise InputError(f"{name}: no such config file. Packaged configs: {', '.join(packaged)}")
    try:
        config = runpy.run_path(str(path))["get_config"]()
    except Exception as error:
        raise InputError(f"{path}: get_config() failed: {error!r}") from error
    return overridden(config, overrides or {})


def overridden(config: ConfigDict, overrides: Mapping[str, str]) -> ConfigDict:
    """A copy with `KEY: TEXT` overrides, each read as the type that its key has."""
    config = from_dict(config.to_dict())
    known = flatten(config)
    for key, text in overrides.items():
        _assign(config, key, _parse(text, known.get(key)))
    return config


def flatten(config: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """The settings by dotted key."""
    flat = {}
    for key, value in config.items():
        nested = isinstance(value, dict | ConfigDict)
        flat.update(flatten(value, f"{prefix}{key}.") if nested else {prefix + key: _frozen(value)})
    return flat


def from_dict(values: Mapping[str, Any]) -> ConfigDict:
    """The defaults, updated. A stored config thus opens after later versions add keys."""
    config = defaults()
    for key, value in flatten(values).items():
        _assign(config, key, value)
    return config


def build(kind: type[T], config: ConfigDict, section: str) -> T:
    """The dataclass that a section describes."""
    try:
        return kind(**config[section].to_dict())
    except (TypeError, ValueError) as error:
        raise InputError(f"config: {section}.{error}") from error


def check(config: ConfigDict) -> None:
    """Raises an `InputError` for a value that no run could use."""
    stride = build(Architecture, config, "model").stride
    sampling = build(Sampling, config, "sampling")
    if sampling.sampler == "ensemble" and sampling.samples != 1 + len(config.stage2.ensemble):
        raise InputError(
            "config: sampling.samples must count this run and those in stage2.ensemble"
        )
    flat = flatten(config)

    def whole_shapes(shapes: Any) -> bool:
        return bool(shapes) and all(
            isinstance(shape, tuple)
            and len(shape) == 2
            and all(isinstance(side, int) and side > 0 and side % stride == 0 for side in shape)
            for shape in shapes
        )

    counts = "batch_size checkpoint_every keep_checkpoints validate_every log_every"
    shares = "data.validation data.quarter_turns data.degrade forge.share forge.drawn"
    shares += "".join(f" stage{n}.warmup stage{n}.decay stage{n}.average" for n in (1, 2))
    rules: list[tuple[str, Any, str]] = [
        (counts, lambda n: n >= 1, "1 or more"),
        ("stage1.steps stage1.epochs", lambda n: n is None or n >= 1, "1 or more"),
        ("seed stage2.steps stage2.epochs data.workers", lambda n: (n or 0) >= 0, "0 or more"),
        ("stage1.learning_rate stage2.learning_rate", lambda x: x > 0, "positive"),
        (shares, lambda x: 0 <= x <= 1, "from 0 to 1"),
        ("stage1.optimizer stage2.optimizer", lambda s: s in ("adam", "muon"), "'adam' or 'muon'"),
        ("select", lambda s: s in ("last", "best"), "'last' or 'best'"),
        ("data.resize", lambda n: n >= 0 and n % stride == 0, f"0 or a multiple of {stride}"),
        (
            "stage1.crops stage2.crops canvases",
            whole_shapes,
            f"(height, width) pairs in multiples of {stride}",
        ),
    ]
    for keys, holds, expected in rules:
        for key in keys.split():
            if not holds(flat[key]):
                raise InputError(f"config: {key} must be {expected}, not {flat[key]!r}")


def check_same_trunk(source: str, theirs: ConfigDict, ours: ConfigDict) -> None:
    """Raises an `InputError` unless the stage 1 of `source` fits our network."""
    if keys := [key for key in _TRUNK if ours.model[key] != theirs.model[key]]:
        raise InputError(f"{source}: its network differs in model.{', model.'.join(keys)}")


def with_absolute_paths(config: ConfigDict) -> ConfigDict:
    """A copy that means the same from any current directory."""

    def absolute(path: str) -> str:
        return path if not path or "://" in path else str(Path(path).expanduser().resolve())

    config = from_dict(config.to_dict())
    for key in ("data.root", "data.biofors_root", "stage2.stage1_from"):
        _assign(config, key, absolute(config[key]))
    sets = (entry.partition(":") for entry in config.data.train_on)
    config.data.train_on = tuple(f"{name}:{absolute(root)}" for name, _, root in sets)
    for key in ("forge.panels", "forge.microscopy", "stage2.ensemble"):
        _assign(config, key, tuple(map(absolute, config[key])))
    return config


def stored(config: ConfigDict) -> ConfigDict:
    """A copy with names in place of a user's own functions."""
    config = from_dict(config.to_dict())
    for key in _FUNCTION_KEYS:
        if callable(function := config.sampling[key]):
            config.sampling[key] = CUSTOM + getattr(function, "__name__", "unnamed")
    return config


def with_functions(config: ConfigDict, source: ConfigDict) -> ConfigDict:
    """The inverse of `stored`, given a config that has functions of those names."""
    config = from_dict(config.to_dict())
    for key in _FUNCTION_KEYS:
        if config.sampling[key] == stored(source).sampling[key]:
            config.sampling[key] = source.sampling[key]
    return config


def to_json(config: ConfigDict) -> dict[str, Any]:
    return dict(json.loads(json.dumps(stored(config).to_dict())))


def _frozen(value: Any) -> Any:
    return tuple(map(_frozen, value)) if isinstance(value, list | tuple) else value


def _parse(text: str, current: Any) -> Any:
    if isinstance(current, str) or callable(current):
        return text
    # Paths and names, even if they are digits.
    if current == () and not text.startswith(("(", "[")):
        return tuple(filter(None, text.split(",")))
    try:
        value = ast.literal_eval(text.capitalize() if text.lower() in ("true", "false") else text)
    except (ValueError, SyntaxError):
        value = tuple(text.split(",")) if isinstance(current, tuple) else text
    if isinstance(current, tuple) and not isinstance(value, list | tuple):
        return (value,)
    return _frozen(value)


def _assign(config: ConfigDict, key: str, value: Any) -> None:
    known = flatten(config)
    if key not in known:
        close = difflib.get_close_matches(key, known, 1)
        hint = f" Did you mean {close[0]}?" if close else ""
        raise InputError(f"config: unknown key {key}.{hint}")
    if value is None and not key.endswith((".steps", ".remat")):
        raise InputError(f"config: {key} cannot be None")
    try:
        config.update_from_flattened_dict({key: value})
    except TypeError as error:
        raise InputError(f"config: {key} cannot be {value!r}. {error}") from error
