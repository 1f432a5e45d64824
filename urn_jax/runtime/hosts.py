"""Several processes that run one job. With a single process, all of this is a no-op."""

import json
import os
from collections.abc import Callable
from typing import Any, TypeVar

import jax
import numpy as np
from jax.experimental import multihost_utils

T = TypeVar("T")

HEARTBEAT_SECONDS = 60


def connect(coordinator: str | None, processes: int | None, process: int | None) -> None:
    """Joins the job given by the arguments, or else one that SLURM or a TPU pod describes."""
    tasks = int(os.environ.get("SLURM_STEP_NUM_TASKS", "1"))
    if coordinator or tasks > 1 or "," in os.environ.get("TPU_WORKER_HOSTNAMES", "") or _on_tpu():
        jax.distributed.initialize(
            coordinator,
            processes,
            process,
            cluster_detection_method="deactivate" if coordinator else None,
            heartbeat_timeout_seconds=HEARTBEAT_SECONDS,
        )


def _on_tpu() -> bool:
    """Whether this is a TPU VM, as JAX's import found. Asking for devices would start them."""
    return os.environ.get("TPU_ML_PLATFORM") == "JAX"


def is_leader() -> bool:
    """Whether this is process 0, which alone touches the work directory."""
    return jax.process_index() == 0


def from_leader(like: T, make: Callable[[], T]) -> T:
    """Runs `make` on the leader, and gives its arrays, shaped as in `like`, to every process."""
    if jax.process_count() == 1:
        return make()
    tree = make() if is_leader() else jax.tree.map(lambda x: np.zeros(x.shape, x.dtype), like)
    return jax.tree.map(np.asarray, multihost_utils.broadcast_one_to_all(tree))


def gather(value: Any) -> list[Any]:
    """Each process's JSON-like value, in process order, on all of them."""
    if jax.process_count() == 1:
        return [value]
    data = np.frombuffer(json.dumps(value).encode(), np.uint8)
    longest = multihost_utils.process_allgather(np.int32(len(data))).max()
    padded = np.pad(data, (0, longest - len(data)), constant_values=ord(" "))
    return [json.loads(row.tobytes()) for row in multihost_utils.process_allgather(padded)]
