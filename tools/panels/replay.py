"""Keeps the latest examples on the device, and draws changed copies of them.

A GPU learns from examples several times faster than a few cores compose them.
"""

import contextlib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import jax
import jax.numpy as jnp

from tools.panels.examples import Example
from urn_jax.runtime import programs

# How often an example is mirrored, upside down, and transposed. Lanes mostly run downwards, and
# a flow plot's axes are at its left and foot, so the last two are rare.
_MIRRORED, _UPSIDE_DOWN, _TRANSPOSED = 0.5, 0.15, 0.06
# How often its channels are rotated, and how often it is grey.
_OTHER_DYES, _GREY = 0.15, 0.1
# The greatest logarithm of the power to which its tones are raised.
_GAMMA = 0.4


class Pool(NamedTuple):
    """A ring of examples. `count` have been put into it so far."""

    examples: Example
    count: int


def _put(ring: Example, fresh: Example, count: int) -> Example:
    rows = (count + jnp.arange(len(fresh.canvas))) % len(ring.canvas)
    return jax.tree.map(lambda old, new: old.at[rows].set(new), ring, fresh)


@contextlib.contextmanager
def pools(fresh: Iterator[Example], size: int) -> Iterator[Iterator[Pool]]:
    """The pool before each step, with whatever has been made meanwhile. It waits only for the
    first examples. Each pool takes over the memory of the one before."""
    with ThreadPoolExecutor(1) as thread:

        def fetch() -> Example:
            return jax.block_until_ready(jax.device_put(next(fresh)))

        first, put = thread.submit(fetch), programs.jit(_put, donate_argnums=0)

        def refilled() -> Iterator[Pool]:
            ring = jax.tree.map(lambda x: jnp.zeros((size, *x.shape[1:]), x.dtype), first.result())
            coming, count = first, 0
            while True:
                if coming.done():
                    batch, coming = coming.result(), thread.submit(fetch)
                    ring, count = put(ring, batch, count), count + len(batch.canvas)
                yield Pool(ring, count)

        yield refilled()


def varied(example: Example, key: jax.Array) -> Example:
    """One example, turned with its maps, and in other tones. Black and white stay as they are."""
    mirror, upend, transpose, dyes, grey, power = jax.random.uniform(key, (6,))

    def turned(x: jax.Array) -> jax.Array:
        x = jnp.where(mirror < _MIRRORED, x[:, ::-1], x)
        x = jnp.where(upend < _UPSIDE_DOWN, x[::-1], x)
        return jnp.where(transpose < _TRANSPOSED, x.swapaxes(0, 1), x)

    colour, alpha = example.canvas[..., :3] / 255, example.canvas[..., 3:]
    colour = jnp.where(dyes < _OTHER_DYES, jnp.roll(colour, 1, -1), colour)
    colour = jnp.where(dyes < _OTHER_DYES / 2, jnp.roll(colour, 1, -1), colour)
    colour = jnp.where(grey < _GREY, colour.mean(-1, keepdims=True), colour)
    colour = (255 * colour ** jnp.exp(_GAMMA * (2 * power - 1))).round().astype(jnp.uint8)
    return jax.tree.map(turned, example._replace(canvas=jnp.concatenate([colour, alpha], -1)))


def draw(pool: Pool, seed: int, step: int, size: int) -> Example:
    """The batch of a step."""
    keys = jax.random.split(jax.random.fold_in(jax.random.key(seed), step), size + 1)
    filled = jnp.minimum(pool.count, len(pool.examples.canvas))
    rows = jax.random.randint(keys[0], (size,), 0, filled)
    return jax.vmap(varied)(jax.tree.map(lambda x: x[rows], pool.examples), keys[1:])
