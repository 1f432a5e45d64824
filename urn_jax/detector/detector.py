"""`Detector`: from an image of any size to its maps, its score and its flag."""

import collections
import dataclasses
import itertools
import math
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from urn_jax import config as configs
from urn_jax.config import Settings, record
from urn_jax.core.errors import InputError
from urn_jax.core.files import PathLike
from urn_jax.core.images import Mask, Pixels
from urn_jax.detector.batching import Batcher
from urn_jax.detector.views import HostPlane, Views
from urn_jax.detector.weights import Weights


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


class Detector:
    """Finds splice junctions. An image's result does not depend on the others that it comes with.

    >>> prediction = Detector.load()(image)
    >>> prediction.score, prediction.probability, prediction.uncertainty
    """

    def __init__(self, weights: Weights, batch_size: int | None = None) -> None:
        """`batch_size` counts tiles for each device: by default 1 on a CPU, and 8 elsewhere."""
        weights.settings.sampling.check_functions()
        self.weights, self._batcher = weights, Batcher(weights, batch_size)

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
        settings, calibration = self.weights.settings, self.weights.calibration
        begun: collections.deque[Views] = collections.deque()

        def pictures() -> Iterator[Pixels]:
            for image in images:
                begun.append(Views.of(_checked(image), settings.views, settings.data.resize))
                yield from begun[-1].pictures

        results = self._batcher.map(pictures())
        for first in results:
            views = begun.popleft()
            merged = views.merged([first, *itertools.islice(results, len(views.pictures) - 1)])
            yield Prediction(
                **(merged._asdict() | self._judged(merged.logit)),
                calibrated=calibration.calibrated,
                mask_cut=calibration.mask_cut,
            )

    def compile(self) -> None:
        """Compiles for images of every size now, so that no later call waits for that."""
        self._batcher.compile()

    def gigaflops(self) -> float:
        """The arithmetic for one view of 256×256 pixels: a cost that no machine affects."""
        return self._batcher.gigaflops()

    def revised(self, prediction: Prediction, probability: HostPlane) -> Prediction:
        """The prediction, scored again after edges with a known cause were taken out of its map."""
        logit, peak = prediction.logit, float(probability.max())
        if peak < prediction.probability.max():
            logit = math.log(max(peak, 1e-9) / (1 - peak))
        return dataclasses.replace(prediction, probability=probability, **self._judged(logit))

    def _judged(self, logit: float) -> dict[str, Any]:
        score = self.weights.calibration.score(logit)
        return {"logit": logit, "score": score, "flagged": score > self.threshold}


def _checked(image: Pixels) -> Pixels:
    image = np.asarray(image)
    if image.dtype != np.uint8 or image.ndim != 3 or image.shape[2] != 3 or not image.size:
        raise InputError(
            f"expected a uint8 image of shape (height, width, 3), not {image.dtype} "
            f"{image.shape}. urn_jax.read_image(path) makes one from any file"
        )
    return image
