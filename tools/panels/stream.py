"""Makes training examples in worker processes."""

import dataclasses
import functools
import logging
from collections.abc import Mapping, Sequence
from pathlib import Path

import cv2
import grain
import numpy as np

from tools.panels.examples import Example, draw_example
from tools.panels.labels import read_labels
from tools.panels.stock import Stock, gather

# Examples that go to the device together.
_SENT = 16


@dataclasses.dataclass
class Sources:
    """Each worker reads these for itself, which is quicker than being sent the pixels."""

    figures: Path
    labels: Path
    folders: Mapping[str, Sequence[str]]
    seed: int

    @functools.cached_property
    def stock(self) -> Stock:
        cv2.setNumThreads(1)
        return gather(read_labels(self.figures, self.labels), self.folders)

    def __call__(self, index: int) -> Example:
        """A rare layout that cannot be drawn is logged and replaced, and does not end the run."""
        rng, stock = np.random.default_rng((self.seed, index)), self.stock
        try:
            return draw_example(rng, stock)
        except (ValueError, IndexError, cv2.error):
            logging.exception("Example %d could not be drawn", index)
            return draw_example(rng, stock)


def fresh_batches(sources: Sources, workers: int) -> grain.DatasetIterator[Example]:
    """Without end."""
    dataset = grain.MapDataset.range(1 << 40).map(sources).batch(_SENT)
    stream = dataset.to_iter_dataset(grain.ReadOptions(num_threads=0, prefetch_buffer_size=0))
    return iter(stream.mp_prefetch(grain.MultiprocessingOptions(workers)))
