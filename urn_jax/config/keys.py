"""How the schema declares a key: its type, and in `Annotated` its rules and its marks."""

import dataclasses
import enum
import math
import numbers
import types
import typing
from collections.abc import Callable, Mapping
from typing import Annotated, Any, NamedTuple, TypeVar

from ml_collections import ConfigDict

from urn_jax.core.errors import InputError

T = TypeVar("T")


class Mark(enum.Enum):
    """What a key means to weights and work directories. A section's mark holds for all its keys."""

    WEIGHTS = "prediction needs it, so weights keep it"
    TRUNK = "it decides stage 1's variables, so runs that share those must agree on it"
    FREE = "a run may be resumed with another value"
    NEUTRAL = "it changes no result, only speed, memory or logs"
    STAGE2 = "it concerns stage 2 alone, so it is free until that has begun"
    STAGE1 = "it says which stage 1 a run has, even in stage 2's section"
    PATH = "it holds paths, which a run stores as absolute ones"


class Only(NamedTuple):
    """A mark for some keys of a section whose class is defined outside the schema."""

    mark: Mark
    names: str


class Rule(NamedTuple):
    """A test of a value other than None, and the words that complete "KEY must be …"."""

    holds: Callable[[Any], bool]
    expected: str


class Key(NamedTuple):
    kind: Any
    marks: frozenset[Mark]


def one_of(*choices: str) -> Rule:
    return Rule(lambda value: value in choices, f"one of {', '.join(choices)}")


def _fields(section: Any) -> dict[str, tuple[Any, ...]]:
    """Each field's type, followed by its annotations."""
    return {
        name: typing.get_args(hint) if typing.get_origin(hint) is Annotated else (hint,)
        for name, hint in typing.get_type_hints(section, include_extras=True).items()
    }


class Section:
    """Base of a dataclass that refuses a value which breaks one of its field's rules."""

    def __post_init__(self) -> None:
        for name, (_, *notes) in _fields(type(self)).items():
            value = getattr(self, name)
            for rule in notes:
                if isinstance(rule, Rule) and value is not None and not rule.holds(value):
                    raise ValueError(f"{name} must be {rule.expected}, not {value!r}")


def keys_of(section: Any) -> dict[str, Key]:
    """Every key of a dataclass and of those within it, by dotted name."""
    found = {}
    for name, (kind, *notes) in _fields(section).items():
        marks = frozenset(note for note in notes if isinstance(note, Mark))
        if not dataclasses.is_dataclass(kind):
            found[name] = Key(kind, marks)
            continue
        for inner, key in keys_of(kind).items():
            some = {n.mark for n in notes if isinstance(n, Only) and inner in n.names.split()}
            found[f"{name}.{inner}"] = Key(key.kind, key.marks | marks | some)
    return found


def options(kind: Any) -> tuple[Any, ...]:
    """The members of a union, or else the type itself."""
    is_union = typing.get_origin(kind) in (typing.Union, types.UnionType)
    return typing.get_args(kind) if is_union else (kind,)


def converted(value: Any, kind: Any) -> Any:
    """`value` as a `kind`: lists become tuples, and whole numbers floats where those are asked for.

    Raises:
        TypeError: It is of another type, or a number that is not finite.
    """
    is_number = isinstance(value, numbers.Real) and not isinstance(value, bool)
    for option in options(kind):
        origin, parts = typing.get_origin(option), typing.get_args(option)
        if origin is tuple and isinstance(value, list | tuple):
            parts = parts[:1] * len(value) if ... in parts else parts
            if len(parts) == len(value):
                return tuple(map(converted, value, parts))
        elif option is int:
            if is_number and isinstance(value, numbers.Integral):
                return int(value)
        elif option is float:
            if is_number and math.isfinite(value):
                return float(value)
        elif isinstance(value, origin or option):
            return value
    raise TypeError(f"expected {kind.__name__ if isinstance(kind, type) else kind}")


def flatten(values: Mapping[str, Any] | ConfigDict, prefix: str = "") -> dict[str, Any]:
    """Nested values by dotted key."""
    flat = {}
    for key, value in values.items():
        nested = isinstance(value, Mapping | ConfigDict)
        flat.update(flatten(value, f"{prefix}{key}.") if nested else {prefix + key: value})
    return flat


def build(section: type[T], values: Mapping[str, Any], prefix: str = "") -> T:
    """The dataclass that has `values`, by dotted key, and its defaults for all other keys."""
    fields = {}
    for name, (kind, *_) in _fields(section).items():
        if isinstance(kind, type) and dataclasses.is_dataclass(kind):
            fields[name] = build(kind, values, f"{prefix}{name}.")
        elif prefix + name in values:
            fields[name] = values[prefix + name]
    try:
        return section(**fields)
    except ValueError as error:
        raise InputError(f"config: {prefix}{error}") from error
