"""`Detector`, which feeds images of any size to `predict`, in batches of a few fixed shapes."""

import collections
import dataclasses
import functools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import cv2
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from urn_jax import config as configs
from urn_jax.config import Settings, record
from urn_jax.core.errors import InputError
from urn_jax.core.files import PathLike
from urn_jax.core.images import Mask, Pixels
from urn_jax.detector import tiling
from urn_jax.detector.predict import Maps, predict
from urn_jax.detector.weights import Weights
from urn_jax.model import Architecture, with_merged_kernels
from urn_jax.model.features import Images
from urn_jax.model.padding import Sizes
from urn_jax.runtime import programs
from urn_jax.runtime.devices import shardings
from urn_jax.uncertainty import Sampling

HostPlane = Float[np.ndarray, "height width"]

# Images wait for a batch of their shape to fill, but no more than this many pixels of them.
_MAX_WAITING_PIXELS = 1 << 24


@functools.cache
def _stacked(arch: Architecture, sampling: Sampling) -> Callable[..., Array]:
    """`predict` on plain arrays only. It is the same object each time, so it is compiled once."""

    def run(stages: Sequence[Any], images: Images, sizes: Sizes | None, seed: Array) -> Array:
        maps = predict(arch, sampling, stages[0], stages[1], images, sizes, jax.random.key(seed))
        return jnp.stack(maps, 1)

    return run


@dataclasses.dataclass(frozen=True)
class Prediction:
    """Evidence about one image. The maps have the image's height and width.

    Attributes:
        probability: Of each pixel lying on a junction.
        uncertainty: Standard deviation of stage 1's sampled probabilities.
        coarse: Their mean: the result of stage 1 alone.
        measure: The uncertainty that stage 2 is given, by the config's `sampling.measure`.
        logit: The largest pixel logit, before calibration.
        coarse_logit: The same for stage 1 alone.
        score: The calibrated image score, in [0, 1].
        flagged: Whether the score is above the threshold. A reason to look, not a verdict.
        calibrated: False if the weights have no known false-alarm rate for that threshold.
        mask_cut: The probability above which a pixel is in `mask`.
    """

    probability: HostPlane
    uncertainty: HostPlane
    coarse: HostPlane
    measure: HostPlane
    logit: float
    coarse_logit: float
    score: float
    flagged: bool
    calibrated: bool
    mask_cut: float = 0.5

    @property
    def mask(self) -> Mask:
        return self.probability > self.mask_cut


@dataclasses.dataclass
class _Job:
    """An image whose tiles are on their way through the network."""

    shape: tiling.Shape
    pixels: Pixels
    maps: np.ndarray
    tiles_left: int


class Detector:
    """Finds splice junctions. An image's result does not depend on the others that it comes with.

    >>> prediction = Detector.load()(image)
    >>> prediction.score, prediction.probability, prediction.uncertainty
    """

    def __init__(self, weights: Weights, batch_size: int | None = None) -> None:
        """`batch_size` counts tiles for each device: by default 1 on a CPU, and 8 elsewhere."""
        self.weights, settings = weights, weights.settings
        settings.sampling.check_functions()
        self._arch, self._sampling = settings.model, settings.sampling
        self._side = settings.data.resize
        self._canvases = ((self._side, self._side),) if self._side else settings.canvases
        devices = jax.local_devices()
        self._batch = len(devices) * (batch_size or (1 if devices[0].platform == "cpu" else 8))
        self._split, whole = shardings(devices)
        stages = [s and with_merged_kernels(s) for s in (weights.stage1, weights.stage2)]
        self._stages, self._seed = jax.device_put((stages, np.uint32(settings.seed)), whole)
        self._programs: dict[tiling.Shape, Callable[..., Array]] = {}

    @classmethod
    def load(cls, weights: PathLike | None = None, config: PathLike | None = None) -> "Detector":
        """From a work directory, a weights file, or by default the weights in the package.

        A run with a sampler or measure of a user's own needs the `config` file that defines it.
        If `config` is `RUN/config.json`, the weights are by default that run's.
        """
        workdir = record.workdir_of(config)
        loaded = Weights.load(weights or workdir)
        if config and not workdir:
            restored = loaded.settings.with_functions(Settings.of(configs.load(config)))
            loaded = dataclasses.replace(loaded, settings=restored)
        return cls(loaded)

    @property
    def threshold(self) -> float:
        return self.weights.calibration.threshold

    def __call__(self, image: Pixels) -> Prediction:
        """Scores one uint8 image of shape (height, width, 3)."""
        return next(self.map([image]))

    def map(self, images: Iterable[Pixels]) -> Iterator[Prediction]:
        """Scores images in order, batched by shape, in bounded memory."""
        jobs: collections.deque[_Job] = collections.deque()
        waiting: dict[tiling.Shape, list[tuple[_Job, tiling.Tile]]] = collections.defaultdict(list)

        def flush() -> None:
            while waiting:
                self._run(*waiting.popitem())

        for image in images:
            pixels = self._prepare(image)
            canvas, tiles = tiling.plan(pixels.shape[:2], self._canvases)
            maps = np.empty((len(Maps._fields), *pixels.shape[:2]), np.float32)
            jobs.append(_Job(np.shape(image)[:2], pixels, maps, len(tiles)))
            for tile in tiles:
                waiting[canvas].append((jobs[-1], tile))
                if len(waiting[canvas]) == self._batch:
                    self._run(canvas, waiting.pop(canvas))
            if sum(job.maps[0].size for job in jobs) > _MAX_WAITING_PIXELS:
                flush()
            while jobs and not jobs[0].tiles_left:
                yield self._finish(jobs.popleft())
        flush()
        yield from map(self._finish, jobs)

    def gigaflops(self) -> float:
        """The arithmetic for 256×256 pixels, as XLA counts it: a cost that no machine affects."""
        images, program = np.zeros((1, 256, 256, 3), np.uint8), _stacked(self._arch, self._sampling)
        lowered = programs.jit(program).lower(self._stages, images, None, self._seed)
        costs: Any = lowered.cost_analysis() or lowered.compile().cost_analysis()
        return float(costs["flops"]) / 1e9

    def revised(self, prediction: Prediction, probability: HostPlane) -> Prediction:
        """The prediction, scored again after edges with a known cause were taken out of its map."""
        logit, peak = prediction.logit, float(probability.max())
        if peak < prediction.probability.max():
            logit = math.log(max(peak, 1e-9) / (1 - peak))
        return dataclasses.replace(prediction, probability=probability, **self._judged(logit))

    def _judged(self, logit: float) -> dict[str, Any]:
        score = self.weights.calibration.score(logit)
        return {"logit": logit, "score": score, "flagged": score > self.threshold}

    def _prepare(self, image: Pixels) -> Pixels:
        image = np.asarray(image)
        if image.dtype != np.uint8 or image.ndim != 3 or image.shape[2] != 3 or not image.size:
            raise InputError(
                f"expected a uint8 image of shape (height, width, 3), not {image.dtype} "
                f"{image.shape}. urn_jax.read_image(path) makes one from any file"
            )
        if self._side:
            return cv2.resize(image, (self._side,) * 2, interpolation=cv2.INTER_NEAREST_EXACT)
        return image

    def _run(self, canvas: tiling.Shape, work: list[tuple[_Job, tiling.Tile]]) -> None:
        images = np.zeros((self._batch, *canvas, 3), np.uint8)
        sizes = np.ones((self._batch, 2), np.int32)
        for i, (job, tile) in enumerate(work):
            piece = job.pixels[tile.read]
            sizes[i] = piece.shape[:2]
            images[i, : sizes[i, 0], : sizes[i, 1]] = piece
        inputs = jax.device_put((images, None if self._side else sizes), self._split)
        arguments, settings = (self._stages, *inputs, self._seed), (self._arch, self._sampling)
        if canvas not in self._programs:
            name = None if self._sampling.is_custom else repr(settings)
            self._programs[canvas] = programs.remembered(_stacked(*settings), name, *arguments)
        maps = np.asarray(self._programs[canvas](*arguments))
        for result, (job, tile) in zip(maps, work, strict=False):
            job.maps[:, *tile.write] = result[:, *tile.keep]
            job.tiles_left -= 1

    def _finish(self, job: _Job) -> Prediction:
        def full_size(plane: HostPlane) -> HostPlane:
            return cv2.resize(plane, job.shape[::-1])

        logits, coarse, deviation, measure = job.maps
        return Prediction(
            probability=full_size(0.5 + 0.5 * np.tanh(logits / 2)),
            uncertainty=full_size(deviation),
            coarse=full_size(0.5 + 0.5 * np.tanh(coarse / 2)),
            measure=full_size(measure),
            coarse_logit=float(coarse.max()),
            calibrated=self.weights.calibration.calibrated,
            mask_cut=self.weights.calibration.mask_cut,
            **self._judged(float(logits.max())),
        )
