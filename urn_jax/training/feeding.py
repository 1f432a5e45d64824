"""Brings each step's batch to the devices, where it may serve several steps."""

import contextlib
import itertools
import os
import sys
from collections.abc import Generator, Iterator, Sequence

import jax
from jaxtyping import Array

from urn_jax.config import Settings
from urn_jax.data import pipeline
from urn_jax.data.forge import Forge
from urn_jax.data.samples import Sample
from urn_jax.runtime.devices import shardings
from urn_jax.training.steps import Batch
from urn_jax.uncertainty.samplers import flipped

# A batch comes back after so many new ones, by when the network has lost its trace. It is
# prime, so that crops of several shapes still take turns.
_ECHO_DELAY = 47
# A host's cores that are left to the loop and to JAX's own threads.
_SPARED_CORES = 1
# More workers than this start more slowly, and outrun any network here.
_MOST_WORKERS = 24


def sharded(batch: Batch) -> Batch:
    """The global batch, from this process's rows of it."""
    split = shardings(jax.devices())[0]
    return {name: jax.make_array_from_process_local_data(split, x) for name, x in batch.items()}


def shapes(settings: Settings, stage: int) -> list[Batch]:
    """The shapes and types of each kind of batch that a stage is fed."""
    side, split = settings.data.resize, shardings(jax.devices())[0]

    def batch_of(shape: tuple[int, int]) -> Batch:
        rows = {"images": ((*shape, 3), "uint8"), "masks": (shape, "bool")}
        rows |= {} if side else {"sizes": ((2,), "int32")}
        return {
            name: jax.ShapeDtypeStruct((settings.batch_size, *row), dtype, sharding=split)
            for name, (row, dtype) in rows.items()
        }

    distinct = dict.fromkeys([(side, side)] if side else settings.stage(stage).crops)
    return list(map(batch_of, distinct))


def workers(settings: Settings) -> int:
    """`data.workers`, or by default none beside a CPU's steps, and else this process's cores."""
    if settings.data.workers is not None:
        return settings.data.workers
    if jax.default_backend() == "cpu" or sys.platform != "linux":
        return 0
    return min(max(len(os.sched_getaffinity(0)) - _SPARED_CORES, 1), _MOST_WORKERS)


def source_of(step: int, uses: int) -> tuple[int, int]:
    """The number of the batch that a step trains on, and how often it was due before.

    Every `uses`-th step takes a new batch, and the steps between take ever older ones. At the
    start of a stage, they take what there is.
    """
    newest, use = divmod(step, uses)
    older = newest - use * _ECHO_DELAY
    return older % (newest + 1), use


@jax.jit
def _mirrored(batch: Batch, use: Array) -> Batch:
    """Left to right, top to bottom, or both: another way for each of four uses."""
    sizes = batch.get("sizes")
    return dict(batch) | {
        name: flipped(flipped(batch[name], sizes, 2, use % 2 == 1), sizes, 1, use % 4 > 1)
        for name in ("images", "masks")
    }


def echoed(fresh: Iterator[Batch], first: int, steps: range, uses: int) -> Iterator[Batch]:
    """Each step's batch, from the `fresh` ones, which are numbered from `first`."""
    kept, numbers = dict[int, Batch](), itertools.count(first)
    for step in steps:
        number, use = source_of(step, uses)
        while step // uses not in kept:
            kept[next(numbers)] = next(fresh)
        kept.pop(step // uses - (uses - 1) * _ECHO_DELAY - 1, None)
        yield _mirrored(kept[number], use) if use else kept[number]


def batches(
    settings: Settings, samples: Sequence[Sample], forge: Forge, stage: int, steps: range
) -> Generator[Batch, None, None]:
    """The global batch of each of `steps`, on the devices."""
    uses = settings.data.uses
    first = max(steps.start // uses - (uses - 1) * _ECHO_DELAY, 0)
    fresh = pipeline.batches(
        settings,
        samples,
        forge,
        stage=stage,
        steps=range(first, -(-steps.stop // uses)),
        process=jax.process_index(),
        processes=jax.process_count(),
        workers=workers(settings),
    )
    with contextlib.closing(fresh):
        yield from echoed(map(sharded, fresh), first, steps, uses)
