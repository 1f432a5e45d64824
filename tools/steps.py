"""Traces a run's training steps from shapes alone, with no data and no weights."""

from collections.abc import Iterator
from typing import Any

import jax
import numpy as np

from urn_jax.config import Settings
from urn_jax.training import feeding
from urn_jax.training.stages import CoarseStage, RefiningStage, Stage


def traced_steps(settings: Settings, number: int) -> Iterator[Any]:
    """The step of stage `number` over `jax.devices()` for each shape of batch, ready to lower."""
    stage: Stage = CoarseStage(settings, 1)
    if number == 2:
        stage = RefiningStage(settings, 1, zeros(stage.state_shapes().variables))
    return map(stage.traced, feeding.shapes(settings, number))


def zeros(shapes: Any) -> Any:
    return jax.tree.map(lambda x: np.zeros(x.shape, x.dtype), shapes)
