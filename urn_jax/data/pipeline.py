"""The Grain pipeline. Example number i is a pure function of (seed, stage, i).

So the global batches are the same on any number of processes, each process makes only its own
part of them, and a run's data position is its step.
"""

import dataclasses
from collections.abc import Sequence

import grain
import numpy as np

from urn_jax.config import Settings
from urn_jax.data import augmentation
from urn_jax.data.forge import Forge
from urn_jax.data.samples import Sample


@dataclasses.dataclass(frozen=True)
class Examples:
    """The endless, augmented training set of one stage."""

    settings: Settings
    stage: int
    listed: grain.MapDataset[Sample]
    forge: Forge

    def __call__(self, index: int) -> dict[str, np.ndarray]:
        settings, data = self.settings, self.settings.data
        rng = np.random.default_rng((settings.seed, self.stage, index))
        # The shape changes from step to step, never within a batch.
        crops = settings.stage(self.stage).crops
        shape = crops[index // settings.batch_size % len(crops)]
        if rng.random() < settings.forge.share:
            example = self.forge.draw(rng, None if data.resize else shape).example
        else:
            sample = self.listed[index]
            assert sample is not None
            example = sample.load()
            if data.resize:
                example = augmentation.resize(example, data.resize)
            example = augmentation.turn_and_flip(example, data.quarter_turns, rng)
            if not data.resize:
                example = augmentation.crop(example, shape, rng)
            example = augmentation.degrade(example, data.degrade, rng)
        if data.resize:
            return dict(
                zip(("images", "masks"), augmentation.resize(example, data.resize), strict=True)
            )
        height, width = example.mask.shape
        images, masks = np.zeros((*shape, 3), np.uint8), np.zeros(shape, bool)
        images[:height, :width], masks[:height, :width] = example
        return {"images": images, "masks": masks, "sizes": np.array((height, width), np.int32)}


def batches(
    settings: Settings,
    samples: Sequence[Sample],
    forge: Forge,
    *,
    stage: int,
    steps: range,
    process: int = 0,
    processes: int = 1,
) -> grain.IterDataset[dict[str, np.ndarray]]:
    """One process's rows of the global batch, for each of `steps`. Epochs run into each other."""
    listed = grain.MapDataset.source(samples).shuffle(2 * settings.seed + stage).repeat()
    size, rows = settings.batch_size, settings.batch_size // processes

    def global_index(i: int) -> int:
        return i // rows * size + process * rows + i % rows

    dataset = (
        grain.MapDataset.range(steps.start * rows, steps.stop * rows)
        .map(global_index)
        .map(Examples(settings, stage, listed, forge))
        .batch(rows)
        .to_iter_dataset(grain.ReadOptions(num_threads=1, prefetch_buffer_size=4))
    )
    if settings.data.workers:
        dataset = dataset.mp_prefetch(grain.MultiprocessingOptions(settings.data.workers))
    return dataset
