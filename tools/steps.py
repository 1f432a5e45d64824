"""Traces a run's training steps from shapes alone, with no data and no weights."""

from typing import Any

import jax

from urn_jax.config import Settings
from urn_jax.model import with_merged_kernels
from urn_jax.runtime.devices import shardings
from urn_jax.training.stages import CoarseStage, RefiningStage

Shape = tuple[int, int]


def input_shapes(settings: Settings, native: tuple[Shape, ...]) -> list[Shape]:
    """The distinct ones of the `native` crops or canvases, or the square that a run resizes to."""
    return [(settings.data.resize,) * 2] if settings.data.resize else list(dict.fromkeys(native))


def traced_step(settings: Settings, number: int, shape: Shape) -> Any:
    """The step of stage `number` over `jax.devices()`, as the loop calls it, ready to lower."""
    split, whole = shardings(jax.devices())
    rows = {"images": ((*shape, 3), "uint8"), "masks": (shape, "bool")}
    rows |= {} if settings.data.resize else {"sizes": ((2,), "int32")}
    batch = {
        name: jax.ShapeDtypeStruct((settings.batch_size, *row), dtype, sharding=split)
        for name, (row, dtype) in rows.items()
    }
    coarse = CoarseStage(settings, 1)
    if number == 1:
        return coarse.jitted().trace(placed(coarse.state_shapes(), whole), batch)
    frozen = jax.eval_shape(with_merged_kernels, coarse.state_shapes().variables)
    refining = RefiningStage(settings, 1, frozen)
    state, frozen = placed((refining.state_shapes(), frozen), whole)
    return refining.jitted().trace(state, batch, frozen)


def placed(tree: Any, sharding: Any) -> Any:
    """The shapes of a tree's arrays, under `sharding`."""
    return jax.tree.map(lambda x: jax.ShapeDtypeStruct(x.shape, x.dtype, sharding=sharding), tree)
