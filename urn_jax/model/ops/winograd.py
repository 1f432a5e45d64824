"""Winograd's minimal filtering, down the rows: a 3×3 convolution with half the products.

A few rows at a time are read as the coefficients of a polynomial, as are the kernel's rows. Their
product follows from its values at six points, and each value is a convolution one row high.
Like the direct forms that they are given, these functions take an input that is already padded.
"""

import functools
from collections.abc import Callable, Iterable

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from urn_jax.model.padding import Map

Direct = Callable[[Map, Array], Array]

# With these, the rounding error stays within a few times that of the direct form.
_FINITE_POINTS = np.array([0, 1, -1, 2, -0.5])
_POINTS = len(_FINITE_POINTS) + 1


def _evaluation(terms: int) -> np.ndarray:
    """From coefficients to values. The last point is infinity, where only the highest counts."""
    return np.vstack([np.vander(_FINITE_POINTS, terms, increasing=True), np.eye(terms)[-1]])


def _mix(matrix: np.ndarray, parts: list[Array]) -> list[Array]:
    """`matrix @ parts`, written out so that it fuses with the operations around it."""
    return [
        functools.reduce(jnp.add, (c * part for c, part in zip(row, parts, strict=True) if c))
        for row in matrix.round(12).tolist()
    ]


def _mix_along(axis: int, matrix: np.ndarray, parts: Iterable[Array]) -> Array:
    """The same for parts whose `axis` has length one, in one array that has the rows along it."""
    columns = matrix.T.astype(np.float32)
    terms = (
        column.reshape(-1, *[1] * (part.ndim - axis - 1)) * part
        for column, part in zip(columns, parts, strict=True)
    )
    return functools.reduce(jnp.add, terms)


def _tile_rows(x: Map, step: int, length: int) -> list[Map]:
    """Row 0, 1, … `length` − 1 of each tile. Tiles start `step` rows apart, and cover `x`."""
    n, h, w, c = x.shape
    count = -(-(h - length) // step) + 1
    spare = step * (count + (length - 1) // step) - h
    x = jnp.pad(x, ((0, 0), (0, spare), (0, 0), (0, 0))).reshape(n, -1, step, w, c)
    return [x[:, i // step : i // step + count, i % step] for i in range(length)]


def _input_values(x: Map, step: int) -> list[Map]:
    return _mix(np.linalg.inv(_evaluation(_POINTS)).T, _tile_rows(x, step, _POINTS))


def convolve(direct: Direct, x: Map, kernel: Array) -> Map:
    """Equals `direct(x, kernel)`."""
    step = _POINTS + 1 - len(kernel)
    taps = _mix(_evaluation(len(kernel)), jnp.split(kernel, len(kernel)))
    products = (y[:, :, None] for y in map(direct, _input_values(x, step), taps))
    y = _mix_along(2, _evaluation(step).T, products)
    return y.reshape(len(y), -1, *y.shape[3:])[:, : x.shape[1] - len(kernel) + 1]


def kernel_gradient(direct: Direct, x: Map, grad: Map) -> Array:
    """Equals `direct(x, grad)`, the gradient of a convolution's kernel."""
    size = x.shape[1] - grad.shape[1] + 1
    step = _POINTS + 1 - size
    grads = _mix(_evaluation(step), _tile_rows(grad, step, step))
    return _mix_along(0, _evaluation(size).T, map(direct, _input_values(x, step), grads))
