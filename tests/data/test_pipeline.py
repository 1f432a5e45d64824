import multiprocessing

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.helpers import tiny_settings
from urn_jax.data import augmentation, datasets, pipeline
from urn_jax.data.samples import Example


def batches(config, steps, **share):
    splits, forge = datasets.load(config)
    return list(pipeline.batches(config, splits.train, forge, stage=1, steps=steps, **share))


@pytest.mark.parametrize("resize", [0, 32])
def test_global_batches_do_not_depend_on_processes_or_restarts(dataset, resize):
    config = tiny_settings(dataset, data__resize=resize, stage1__crops="((24, 48), (32, 16))")
    whole = batches(config, range(6))
    halves = [batches(config, range(2, 6), process=i, processes=2) for i in range(2)]
    for expected, *parts in zip(whole[2:], *halves, strict=True):
        for name, array in expected.items():
            np.testing.assert_array_equal(np.concatenate([part[name] for part in parts]), array)
    shapes = [(32, 32)] * 2 if resize else [(24, 48), (32, 16)]
    assert [batch["masks"].shape[1:] for batch in whole] == shapes * 3


def test_worker_processes_give_the_same_batches_even_after_a_sigterm(dataset):
    """A scheduler signals them along with the job, which needs batches until it has saved."""
    settings, others = tiny_settings(dataset), multiprocessing.active_children()
    splits, forge = datasets.load(settings)
    stream = pipeline.batches(settings, splits.train, forge, stage=1, steps=range(20), workers=2)
    first = [next(stream), next(stream)]
    workers = set(multiprocessing.active_children()) - set(others)
    assert len(workers) == 2
    for worker in workers:
        worker.terminate()
    np.testing.assert_equal([*first, *stream], batches(tiny_settings(dataset), range(20)))
    assert not any(worker.is_alive() for worker in workers)


def test_a_set_smaller_than_a_batch_is_repeated_evenly(dataset):
    config = tiny_settings(dataset, batch_size=28, forge__share=0, data__validation=0)
    (batch,) = batches(config, range(1))
    assert batch["masks"].any((1, 2)).sum() == 14


@given(st.integers(0, 99), st.integers(0, 29), st.integers(0, 199))
def test_augmentation_moves_the_mask_with_the_image_and_keeps_the_splice(seed, y, x):
    rng, mask = np.random.default_rng(seed), np.zeros((30, 200), bool)
    mask[y, x] = True
    example = Example(255 * np.dstack([mask] * 3).astype(np.uint8), mask)
    image, mask = augmentation.crop(augmentation.turn_and_flip(example, 0.5, rng), (24, 48), rng)
    assert mask.sum() == 1
    np.testing.assert_array_equal(image[..., 0] > 0, mask)
