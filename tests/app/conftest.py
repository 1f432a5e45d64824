import contextlib
import threading

import pytest

from urn_jax import Detector
from urn_jax.app.server import opened


@pytest.fixture(scope="session")
def detector():
    return Detector.load()


@pytest.fixture
def start(detector, tmp_path):
    """Starts the app on one folder of reports, for the length of a block. Gives its address."""

    @contextlib.contextmanager
    def running():
        with opened(tmp_path / "reports", detector) as app:
            (thread := threading.Thread(target=app.serve)).start()
            try:
                yield app.address
            finally:
                app.server.should_exit = True
                thread.join()

    return running
