"""Runs the network on a figure."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

import jax
import numpy as np

from urn_jax.core.images import Pixels
from urn_jax.panels.canvas import BORDER, CORE_STRIDE, KIND_STRIDE, Maps, on_canvas
from urn_jax.panels.network import Logits, PanelNetwork
from urn_jax.panels.weights import load_variables
from urn_jax.runtime import programs


def _probabilities(variables: Any, canvas: jax.Array) -> tuple[jax.Array, jax.Array]:
    core, kind = cast(Logits, PanelNetwork().apply(variables, canvas[None]))
    return jax.nn.sigmoid(core[0]), jax.nn.softmax(kind[0])


@functools.cache
def _variables(weights: Path) -> Any:
    return jax.device_put(load_variables(weights))


@functools.cache
def _program(weights: Path, shape: tuple[int, ...]) -> Callable[..., Any]:
    arguments = _variables(weights), jax.ShapeDtypeStruct(shape, np.uint8)
    return programs.remembered(_probabilities, "panels", *arguments)


def predict(small: Pixels, weights: Path) -> Maps:
    """The maps of a figure that has been shrunk to fit a canvas."""
    canvas = on_canvas(small)
    whole = _program(weights, canvas.shape)(_variables(weights), canvas)
    height, width = small.shape[:2]

    def own(array: jax.Array, stride: int) -> np.ndarray:
        rest = np.asarray(array)[BORDER // stride :, BORDER // stride :]
        return rest[: -(-height // stride), : -(-width // stride)]

    return Maps(*map(own, whole, (CORE_STRIDE, KIND_STRIDE)))
