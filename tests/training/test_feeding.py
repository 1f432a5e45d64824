import collections

import numpy as np
import pytest

from tests.helpers import tiny_settings
from urn_jax.data import datasets
from urn_jax.training import feeding


@pytest.mark.parametrize("uses", [1, 2, 4])
def test_each_batch_serves_once_in_each_way_and_never_before_it_is_made(uses):
    sources = [feeding.source_of(step, uses) for step in range(4000)]
    assert all(0 <= number <= step // uses for step, (number, _) in enumerate(sources))
    ways = collections.defaultdict(list)
    for number, use in sources:
        ways[number].append(use)
    assert all(ways[number] == list(range(uses)) for number in range(200, 800))


def fed(settings, steps):
    splits, forge = datasets.load(settings)
    stream = feeding.batches(settings, splits.train, forge, 1, steps)
    return [{name: np.asarray(x) for name, x in batch.items()} for batch in stream]


def test_a_batch_comes_back_mirrored_and_a_resumed_run_gets_the_same(dataset, monkeypatch):
    monkeypatch.setattr(feeding, "_ECHO_DELAY", 2)
    once = fed(tiny_settings(dataset, data__workers=0), range(10))
    settings = tiny_settings(dataset, data__workers=0, data__uses=4)
    echoed = fed(settings, range(40))
    for use, axes in enumerate([(), (1,), (0,), (0, 1)]):
        later, first = echoed[36 + use], once[9 - 2 * use]
        for i, (height, width) in enumerate(first["sizes"]):
            for name in ("images", "masks"):
                expected = np.zeros_like(first[name][i])
                expected[:height, :width] = np.flip(first[name][i, :height, :width], axes)
                np.testing.assert_array_equal(later[name][i], expected)
    for start in (5, 33):
        np.testing.assert_equal(fed(settings, range(start, 40)), echoed[start:])
