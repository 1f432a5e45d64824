"""What a check is, and what it is given."""

import contextlib
import dataclasses
from collections.abc import Iterable
from pathlib import Path

from urn_jax.core.progress import Progress
from urn_jax.detector.detector import Detector
from urn_jax.screening.findings import Outcome
from urn_jax.screening.pages import SplitPage


@dataclasses.dataclass(frozen=True)
class Setup:
    """What the checks of one run share.

    Attributes:
        scratch: A private folder beside the report, which is deleted after the run.
        cleanup: Is unwound before that, however the run ends. Open files are entered here.
        index: The folder of an index of earlier work, to search as well.
        progress: For long loops in `finish`. It raises if the user has cancelled.
    """

    detector: Detector
    scratch: Path
    cleanup: contextlib.ExitStack
    index: Path | None
    progress: Progress


class Check:
    """Is made once for a run, is shown each page of each input, and is then asked to finish.

    It keeps no pixels in memory from one page to the next: a run can have hundreds of papers.
    """

    def __init__(self, setup: Setup) -> None:
        self.setup = setup

    def page(self, page: SplitPage) -> Iterable[Outcome]:
        """What can be said from one page alone."""
        raise NotImplementedError

    def finish(self) -> Iterable[Outcome]:
        """What can be said only when every input has been seen."""
        return ()
