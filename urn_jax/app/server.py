"""Puts the app together on a loopback socket."""

import contextlib
import secrets
import socket
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import uvicorn
from etils import epath

from urn_jax.app.guard import HOST, Guard
from urn_jax.app.jobs import Jobs
from urn_jax.app.routes import Routes
from urn_jax.app.worker import Worker
from urn_jax.core import files
from urn_jax.detector.detector import Detector

# Seconds that an upload may still take when the app is told to stop.
_GRACE = 2


class App(NamedTuple):
    """Its socket listens already, so `address` can be opened before `serve` is called."""

    address: str
    server: uvicorn.Server
    listener: socket.socket

    def serve(self) -> None:
        """Until Ctrl-C or SIGTERM, or until `server.should_exit` is set."""
        self.server.run([self.listener])


@contextlib.contextmanager
def opened(folder: Path, detector: Detector, port: int = 0) -> Iterator[App]:
    """The app on the reports in `folder`, with a new token. Port 0 is any free one."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with (
        files.locked(epath.Path(folder)),
        socket.create_server((HOST, port)) as listener,
        Worker(detector) as worker,
    ):
        token, port = secrets.token_urlsafe(24), listener.getsockname()[1]
        config = uvicorn.Config(
            Guard(Routes(Jobs(folder), worker).application(token), token, port),
            ws="none",
            lifespan="off",
            proxy_headers=False,
            log_level="warning",
            timeout_graceful_shutdown=_GRACE,
        )
        yield App(f"http://{HOST}:{port}/{token}/", uvicorn.Server(config), listener)
