"""The one place that chooses among an operation's forms: the textbook one, and faster ones."""

import contextlib
import functools
from collections.abc import Callable
from typing import Generic, ParamSpec

import jax
from jaxtyping import Array

P = ParamSpec("P")

TEXTBOOK, CPU, ACCELERATOR = "textbook", "cpu", "accelerator"

# Part of the key of JAX's own caches, so a function is traced again when this changes.
_chosen = jax.make_user_context(default_value="")


def forms(kind: str) -> contextlib.AbstractContextManager[None]:
    """Within this, operations are traced in forms of that kind, whatever the back end."""
    return _chosen(kind)


def textbook_forms() -> contextlib.AbstractContextManager[None]:
    """Within this, the modules are traced with textbook forms only.

    They are slower, but they allow forward-mode differentiation and serve as a reference.
    """
    return forms(TEXTBOOK)


class Operation(Generic[P]):
    """Decorates a textbook form. A call runs the form that is registered for JAX's back end."""

    def __init__(self, textbook: Callable[P, Array]) -> None:
        functools.update_wrapper(self, textbook)
        self.textbook = textbook
        self._forms: dict[str, Callable[P, Array]] = {}

    def cpu_form(self, function: Callable[P, Array]) -> Callable[P, Array]:
        self._forms[CPU] = function
        return function

    def accelerator_form(self, function: Callable[P, Array]) -> Callable[P, Array]:
        self._forms[ACCELERATOR] = function
        return function

    def fast_form(self, function: Callable[P, Array]) -> Callable[P, Array]:
        """For a form that is faster on every back end."""
        return self.cpu_form(self.accelerator_form(function))

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> Array:
        kind = _chosen.value or (CPU if jax.default_backend() == "cpu" else ACCELERATOR)
        return self._forms.get(kind, self.textbook)(*args, **kwargs)
