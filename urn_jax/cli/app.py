"""Screen manuscripts in your browser, served from this machine. Uses no network."""

import argparse
import contextlib
import threading
from pathlib import Path

from urn_jax.cli import batch


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--out", type=Path, metavar="DIR", help="for the reports (default: your data folder)"
    )
    parser.add_argument("--port", type=int, default=0, help="default: any free one")
    parser.add_argument("--no-browser", action="store_true", help="only print the address")
    batch.add_weights(parser)


def run(args: argparse.Namespace) -> int:
    import webbrowser

    import platformdirs

    from urn_jax import Detector, runtime
    from urn_jax.app.server import opened

    if not 0 <= args.port < 2**16:
        args.parser.error("--port must be from 0 to 65535")
    runtime.tune_process()
    folder = (args.out or platformdirs.user_data_path("urn-jax") / "reports").absolute()
    with (
        contextlib.suppress(KeyboardInterrupt),
        batch.interruptible(),
        opened(folder, Detector.load(args.weights, args.config), args.port) as app,
    ):
        print(
            f"urn is at {app.address}\nReports are kept in {folder}. Ctrl-C stops it.", flush=True
        )
        if not args.no_browser:  # Some browsers do not return until they are closed.
            threading.Thread(target=webbrowser.open, args=[app.address], daemon=True).start()
        app.serve()
    return 0
