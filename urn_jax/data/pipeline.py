"""The Grain pipeline. Example number i is a pure function of (seed, stage, i).

So the global batches are the same on any number of processes, each process makes only its own
part of them, and a run's data position is its step.
"""

import contextlib
import dataclasses
import multiprocessing
import multiprocessing.resource_tracker
import os
import signal
import threading
from collections.abc import Generator, Iterator, Sequence

import cv2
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
    workers: int = 0,
) -> Generator[dict[str, np.ndarray], None, None]:
    """One process's rows of the global batch, for each of `steps`. Epochs run into each other.

    With no `workers`, a thread makes them.
    """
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
    if workers:
        dataset = dataset.mp_prefetch(grain.MultiprocessingOptions(workers), _start_worker)
    with contextlib.closing(iter(dataset)) as stream:
        for _ in steps:
            with _children_deaf_to_sigterm() if workers else contextlib.nullcontext():
                batch = next(stream)  # Workers start when their first batch is asked for.
            yield batch


@contextlib.contextmanager
def _children_deaf_to_sigterm() -> Iterator[None]:
    """Processes that start in this block inherit a mask that holds SIGTERM back for good.

    A scheduler signals a job's whole process group, and the job needs batches until it has saved.
    """
    if os.name != "posix":
        yield
        return
    multiprocessing.resource_tracker.ensure_running()  # Starting it would lift the mask.
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGTERM})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _start_worker(worker: int, workers: int) -> None:
    """Run in each worker, so that it keeps to one core, and a killed job leaves none behind."""
    cv2.setNumThreads(0)

    def wait() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=wait, daemon=True).start()
