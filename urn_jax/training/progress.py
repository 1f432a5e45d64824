"""What a stage reports while it trains: a progress bar and TensorBoard summaries."""

import sys
import time
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from etils import epath
from tensorboardX import summary
from tensorboardX.event_file_writer import EventsWriter
from tensorboardX.proto.event_pb2 import Event, SessionLog
from tqdm import tqdm

from urn_jax.core import files
from urn_jax.core.images import Pixels
from urn_jax.runtime import hosts

_FLUSH_SECONDS = 20


class _Events:
    """A TensorBoard file. `SummaryWriter` writes from a thread, and hangs if a write fails."""

    def __init__(self, folder: epath.Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder, self._flushed = folder, 0.0
        self._file = EventsWriter(str(folder / "events"))

    def add(self, step: int, **content: Any) -> None:
        with files.naming(self._folder):
            self._file.write_event(Event(wall_time=time.time(), step=step, **content))
            if time.monotonic() > self._flushed + _FLUSH_SECONDS:
                self._file.flush()
                self._flushed = time.monotonic()

    def close(self) -> None:
        with files.naming(self._folder):
            self._file.close()
        del self._file  # In a bucket it writes again when it is freed, which must not be at exit.


class Progress:
    """One stage's progress bar and summaries. Only the leader shows or writes anything."""

    def __init__(self, logs: epath.Path, steps: range, batch_size: int) -> None:
        self._batch_size, self._first = batch_size, steps.start + 1
        self._since, self._waited = time.perf_counter(), 0.0
        self._writer = None
        if hosts.is_leader():
            # A resumed run repeats the steps since its checkpoint, and replaces their summaries.
            self._writer = _Events(logs)
            self._writer.add(self._first, session_log=SessionLog(status=SessionLog.START))
        self._bar = tqdm(
            desc=logs.name,
            initial=steps.start,
            total=steps.stop,
            unit="step",
            smoothing=0.05,
            disable=self._writer is None,
            mininterval=0.2 if sys.stderr.isatty() else 30,
            maxinterval=60,
        )

    def close(self) -> None:
        self._bar.close()
        if self._writer:
            self._writer.close()

    def step(self, step: int, waited: float) -> None:
        """Counts a step, for which the devices waited `waited` seconds for data."""
        self._waited += waited
        self._bar.update(step - self._bar.n)
        if step == self._first:
            self._bar.refresh()

    def summarize(self, step: int, window: Sequence[Mapping[str, Any]]) -> None:
        """Logs the speed, and the means of the scalars of the steps since the last summary."""
        elapsed = time.perf_counter() - self._since
        means = {key: float(np.mean([s[key] for s in window])) for key in window[0]}
        speed, share = len(window) * self._batch_size / elapsed, self._waited / elapsed
        self._scalars("train", step, means)
        self._scalars("speed", step, {"images_per_second": speed, "waiting_for_data": share})
        text = f"loss {means['loss']:.3f}, {speed:.1f} images/s, {share:.0%} waiting for data"
        self._bar.set_postfix_str(text, refresh=False)
        self._since, self._waited = time.perf_counter(), 0.0

    def validated(
        self, step: int, figures: Mapping[str, float | None], picture: Pixels | None
    ) -> None:
        defined = {key: value for key, value in figures.items() if value is not None}
        self._scalars("validation", step, defined)
        if self._writer and picture is not None:
            image = summary.image("validation/examples", picture, dataformats="HWC")
            self._writer.add(step, summary=image)
            shown = [key for key in ("f1", "auc", "recall_at_2_percent") if key in defined]
            text = ", ".join(f"{key} {defined[key]:.3f}" for key in shown)
            self._bar.write(f"{self._bar.desc} step {step}, validation: {text}", sys.stderr)
        self._since = time.perf_counter()

    def _scalars(self, section: str, step: int, values: Mapping[str, float]) -> None:
        if self._writer:
            for key, value in values.items():
                self._writer.add(step, summary=summary.scalar(f"{section}/{key}", value))
