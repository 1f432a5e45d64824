"""Feeds pictures of any size to `predict`, as tiles in batches of a few fixed shapes."""

import collections
import dataclasses
import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from urn_jax.core.images import Pixels
from urn_jax.detector import tiling
from urn_jax.detector.predict import Maps, predict
from urn_jax.detector.weights import Weights
from urn_jax.model import Architecture, with_merged_kernels
from urn_jax.model.features import Images
from urn_jax.model.padding import Sizes
from urn_jax.runtime import programs
from urn_jax.runtime.devices import shardings
from urn_jax.uncertainty import Sampling

# Pictures wait for a batch of their shape to fill, but no more than this many pixels of them.
_MAX_WAITING_PIXELS = 1 << 24


@functools.cache
def _stacked(arch: Architecture, sampling: Sampling) -> Callable[..., Array]:
    """`predict` on plain arrays only. It is the same object each time, so it is compiled once."""

    def run(stages: Sequence[Any], images: Images, sizes: Sizes | None, seed: Array) -> Array:
        maps = predict(arch, sampling, stages[0], stages[1], images, sizes, jax.random.key(seed))
        return jnp.stack(maps, 1)

    return run


@dataclasses.dataclass
class _Job:
    """A picture whose tiles are on their way through the network."""

    pixels: Pixels
    maps: np.ndarray
    tiles_left: int


class Batcher:
    """Holds the weights on the devices, and one compiled program for each canvas in use."""

    def __init__(self, weights: Weights, batch_size: int | None = None) -> None:
        settings = weights.settings
        self._arch, self._sampling = settings.model, settings.sampling
        self._side, self._fade = settings.data.resize, settings.views.fade
        self._canvases = ((self._side, self._side),) if self._side else settings.canvases
        devices = jax.local_devices()
        self._batch = len(devices) * (batch_size or (1 if devices[0].platform == "cpu" else 8))
        self._split, whole = shardings(devices)
        stages = [s and with_merged_kernels(s) for s in (weights.stage1, weights.stage2)]
        self._stages, self._seed = jax.device_put((stages, np.uint32(settings.seed)), whole)
        self._programs: dict[tiling.Shape, Callable[..., Array]] = {}

    def map(self, pictures: Iterable[Pixels]) -> Iterator[np.ndarray]:
        """Each picture's `Maps`, stacked, in order and in bounded memory."""
        jobs: collections.deque[_Job] = collections.deque()
        waiting: dict[tiling.Shape, list[tuple[_Job, tiling.Tile]]] = collections.defaultdict(list)

        def flush() -> None:
            while waiting:
                self._run(*waiting.popitem())

        for pixels in pictures:
            canvas, tiles = tiling.plan(pixels.shape[:2], self._canvases, fade=self._fade)
            maps = np.zeros((len(Maps._fields), *pixels.shape[:2]), np.float32)
            jobs.append(_Job(pixels, maps, len(tiles)))
            for tile in tiles:
                waiting[canvas].append((jobs[-1], tile))
                if len(waiting[canvas]) == self._batch:
                    self._run(canvas, waiting.pop(canvas))
            if sum(job.maps[0].size for job in jobs) > _MAX_WAITING_PIXELS:
                flush()
            while jobs and not jobs[0].tiles_left:
                yield jobs.popleft().maps
        flush()
        yield from (job.maps for job in jobs)

    def compile(self) -> None:
        """Compiles every canvas's program now, rather than when it is first needed."""
        for canvas in self._canvases:
            self._run(canvas, [])

    def gigaflops(self) -> float:
        """The arithmetic for 256×256 pixels, as XLA counts it."""
        images, program = np.zeros((1, 256, 256, 3), np.uint8), _stacked(self._arch, self._sampling)
        lowered = programs.jit(program).lower(self._stages, images, None, self._seed)
        costs: Any = lowered.cost_analysis() or lowered.compile().cost_analysis()
        return float(costs["flops"]) / 1e9

    def _run(self, canvas: tiling.Shape, work: list[tuple[_Job, tiling.Tile]]) -> None:
        images = np.zeros((self._batch, *canvas, 3), np.uint8)
        sizes = np.ones((self._batch, 2), np.int32)
        for i, (job, tile) in enumerate(work):
            piece = job.pixels[tile.window]
            sizes[i] = piece.shape[:2]
            images[i, : sizes[i, 0], : sizes[i, 1]] = piece
        inputs = jax.device_put((images, None if self._side else sizes), self._split)
        arguments, settings = (self._stages, *inputs, self._seed), (self._arch, self._sampling)
        if canvas not in self._programs:
            name = None if self._sampling.is_custom else repr(settings)
            self._programs[canvas] = programs.remembered(_stacked(*settings), name, *arguments)
        maps = np.asarray(self._programs[canvas](*arguments))
        for result, (job, tile) in zip(maps, work, strict=False):
            share = tile.share()
            job.maps[:, *tile.window] += share * result[:, : share.shape[0], : share.shape[1]]
            job.tiles_left -= 1
