"""SIGTERM as a request to save and stop, at a step that all processes agree on."""

import contextlib
import itertools
import signal
import threading
from collections.abc import Callable, Iterator

import jax
from jax.experimental import multihost_utils


@contextlib.contextmanager
def watch() -> Iterator[Callable[[], bool]]:
    """Yields a function to call once a step, which says whether to stop after that step."""
    if jax.process_count() > 1:
        # JAX's distributed runtime has taken the signal. It stops all processes at one count, which
        # must rise by one with each call, so nothing else may ask it.
        calls = itertools.count()
        yield lambda: multihost_utils.reached_preemption_sync_point(next(calls))
    elif threading.current_thread() is not threading.main_thread():
        yield lambda: False
    else:
        asked = threading.Event()
        previous = signal.signal(signal.SIGTERM, lambda *_: asked.set())
        try:
            yield asked.is_set
        finally:
            signal.signal(signal.SIGTERM, previous)
