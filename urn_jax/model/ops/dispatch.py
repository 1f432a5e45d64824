"""The one place that chooses between an operation's textbook form and its fast form."""

import contextlib
import functools
from collections.abc import Callable, Hashable
from typing import Any, Generic, ParamSpec

import jax
from jax import lax
from jaxtyping import Array

P = ParamSpec("P")

# Part of the key of JAX's own caches, so a function is traced again when this changes.
_textbook = jax.make_user_context(default_value=False)


def textbook_forms() -> contextlib.AbstractContextManager[None]:
    """Within this, the modules are traced with textbook forms only.

    They are slower, but they allow forward-mode differentiation and serve as a reference.
    """
    return _textbook(True)


class Operation(Generic[P]):
    """Decorates a textbook form. A call runs the form that `fast_form` has registered."""

    def __init__(self, textbook: Callable[P, Array]) -> None:
        functools.update_wrapper(self, textbook)
        self.textbook = self.fast = textbook

    def fast_form(self, function: Callable[P, Array]) -> Callable[P, Array]:
        self.fast = function
        return function

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> Array:
        return (self.textbook if _textbook.value else self.fast)(*args, **kwargs)


def on_cpu_only(
    forward: Callable[..., Array], backward: Callable[..., Any], elsewhere: Callable[..., Array]
) -> Callable[..., Array]:
    """A function of `(x, kernel, static)` that is `elsewhere` on every platform but the CPU.

    There it is `forward`, and its gradients are `backward(x, kernel, static, grad)`. The choice
    is made when a program is lowered, so one trace serves all platforms.
    """

    @functools.partial(jax.jit, static_argnums=2)
    def value(x: Array, kernel: Array, static: Hashable) -> Array:
        return lax.platform_dependent(
            cpu=lambda: forward(x, kernel, static), default=lambda: elsewhere(x, kernel, static)
        )

    @functools.partial(jax.jit, static_argnums=0)
    def gradients(static: Hashable, saved: tuple[Array, Array], grad: Array) -> Any:
        return lax.platform_dependent(
            cpu=lambda: backward(*saved, static, grad),
            default=lambda: jax.vjp(lambda *pair: elsewhere(*pair, static), *saved)[1](grad),
        )

    function = jax.custom_vjp(value, nondiff_argnums=(2,))
    function.defvjp(lambda x, kernel, static: (value(x, kernel, static), (x, kernel)), gradients)
    return function
