"""Configs from files, from stored runs, and from `--config.KEY=TEXT`."""

import ast
import runpy
import typing
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ml_collections import ConfigDict

from urn_jax.config import keys, record, schema
from urn_jax.config.presets import as_config
from urn_jax.core.errors import InputError
from urn_jax.core.files import PathLike


def packaged_configs() -> dict[str, Path]:
    """The config files that come with the package, by name."""
    package = Path(__file__).parents[1]
    # A wheel has them inside the package, a checkout beside it.
    folder = package / "configs" if (package / "configs").is_dir() else package.parent / "configs"
    return {path.stem: path for path in sorted(folder.glob("*.py"))}


def load(source: PathLike, overrides: Mapping[str, str] | None = None) -> ConfigDict:
    """The config in a Python file, a packaged config or `RUN/config.json`, with `overrides`."""
    workdir = record.workdir_of(source)
    config = record.read(workdir).values if workdir else _run_file(str(source))
    return overridden(config, overrides or {})


def overridden(config: Mapping[str, Any] | ConfigDict, overrides: Mapping[str, str]) -> ConfigDict:
    """A copy of `config` with `KEY: TEXT` overrides."""
    return as_config({**keys.flatten(config), **parsed(overrides)})


def parsed(overrides: Mapping[str, str]) -> dict[str, Any]:
    """The values that `KEY: TEXT` overrides stand for, each read as its key's type."""
    return {name: _parse(text, schema.key_named(name).kind) for name, text in overrides.items()}


def _run_file(name: str) -> dict[str, Any]:
    packaged = packaged_configs()
    path = Path(name) if Path(name).is_file() else packaged.get(name)
    if path is None:
        raise InputError(f"{name}: no such config file. Packaged configs: {', '.join(packaged)}")
    try:
        return keys.flatten(runpy.run_path(str(path))["get_config"]())
    except Exception as error:
        raise InputError(f"{path}: get_config() failed: {error!r}") from error


def _parse(text: str, kind: Any) -> Any:
    if str in keys.options(kind):
        return text
    is_tuple = typing.get_origin(kind) is tuple
    # Paths and names need no quotes, even if they are digits.
    if is_tuple and (not text or (kind == tuple[str, ...] and not text.startswith(("(", "[")))):
        return tuple(filter(None, text.split(",")))
    try:
        value = ast.literal_eval(text.capitalize() if text.lower() in ("true", "false") else text)
    except (ValueError, SyntaxError):
        return text  # Its key's type will refuse it.
    return (value,) if is_tuple and not isinstance(value, list | tuple) else value
