"""The one thread that screens. It holds the model, and takes the reports in turn."""

import collections
import contextlib
import dataclasses
import logging
import queue
import shutil
import threading
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TypeVar

from urn_jax.app.jobs import DONE, RUNNING, STOPPED, WAITING, Drawn, Job
from urn_jax.core.errors import InputError, UrnError
from urn_jax.detector.detector import Detector
from urn_jax.documents.inputs import Inputs
from urn_jax.panels.finder import Panel
from urn_jax.report.detection import DetectionReport
from urn_jax.report.folder import writing
from urn_jax.screening.checks.splice import SpliceCheck
from urn_jax.screening.findings import NotScreened, Outcome, ScoredPanel
from urn_jax.screening.pages import SplitPage, split_pages
from urn_jax.screening.screen import ScreenedPage, screening

# A paper has some fifteen pages, after which this leaves a fifth of its share.
_SLOWING = 0.9

T = TypeVar("T")
log = logging.getLogger(__name__)


class _Cancelled(BaseException):
    """Like Ctrl-C, it passes every handler for a bad file, and the report keeps what is done."""


class Worker:
    """A context manager. Leaving it cancels what is running, and waits for that to be saved."""

    def __init__(self, detector: Detector) -> None:
        self._detector = detector
        self._queue = queue.SimpleQueue[Job | None]()
        self._thread = threading.Thread(target=self._work, daemon=True)
        self._turn, self._stopping = threading.Lock(), threading.Event()
        self._again = False

    def __enter__(self) -> "Worker":
        self._thread.start()
        return self

    def __exit__(self, *details: object) -> None:
        self._stopping.set()
        self._queue.put(None)
        self._thread.join()

    def submit(self, job: Job) -> None:
        """Has a job screened. If it is being screened, that stops and starts again."""
        with self._turn:
            if job.state == RUNNING:
                self._again = True
                job.cancelled.set()
            else:
                self._enqueue(job)

    def cancel(self, job: Job) -> None:
        with self._turn:
            job.cancelled.set()
            if job.state == RUNNING:
                job.status, self._again = "Stopping", False
            elif job.state != DONE:
                job.become(STOPPED, "Cancelled")

    def _enqueue(self, job: Job) -> None:
        job.cancelled.clear()
        self._queue.put(job)
        job.become(WAITING, "Waiting for its turn")

    def _work(self) -> None:
        while (job := self._queue.get()) and not self._stopping.is_set():
            with self._turn:
                if job.state != WAITING:
                    continue
                job.state, job.status = RUNNING, "Starting"
            try:
                state, status = DONE, _Attempt(job, self._detector, self._stopping).report()
            except _Cancelled:
                state, status = STOPPED, "Cancelled"
            except (UrnError, OSError) as error:
                state, status = STOPPED, f"Stopped: {error}"
            except Exception as error:  # The queue must go on.
                log.exception("urn failed")
                state, status = STOPPED, f"Stopped: urn failed ({error!r})"
            with self._turn, contextlib.suppress(OSError):  # A full disk is in `status` already.
                if self._again:
                    self._again = False
                    self._enqueue(job)
                else:
                    job.become(state, status)


class _Attempt:
    """One screening of a job's files, with the panels that have been drawn so far."""

    def __init__(self, job: Job, detector: Detector, stopping: threading.Event) -> None:
        self._job, self._detector, self._stopping = job, detector, stopping
        self._on_drawn, self._left = "", 1.0

    def report(self) -> str:
        """Returns what is to be said of it. A whole report stays until the next one is whole."""
        job = self._job
        if not job.has_whole_report:
            return self._write(job.report)
        self._on_drawn = self._first_look(job.drawn[-1]) if job.drawn else ""
        try:
            headline = self._write(draft := job.folder / "draft")
            shutil.rmtree(job.report)
            draft.rename(job.report)
        finally:
            shutil.rmtree(job.folder / "draft", ignore_errors=True)
        return self._on_drawn + headline

    def _write(self, path: Path) -> str:
        job, weights = self._job, self._detector.weights
        inputs, job.errors = Inputs([upload.name for upload in job.uploads], {}), []
        with (
            writing(path) as folder,
            screening(self._detector, folder.scratch, progress=self._comparing) as checks,
            DetectionReport(folder, inputs, weights, served=True) as report,
        ):
            for number, upload in enumerate(job.uploads, 1):
                pages = self._reading(number, checks.pages(upload.name, self._split(number)))
                if error := report.add_input(upload.name, pages, str(job.file(upload))):
                    job.errors.append(error)
            for result in checks.finish():
                report.add_result(result)
        return report.headline

    def _split(self, number: int) -> Iterator[SplitPage]:
        upload, drawn = self._job.uploads[number - 1], collections.defaultdict(list)
        for one in self._job.drawn:
            if one.input == number:
                drawn[one.figure].append(Panel(one.box, one.kind))
        return split_pages(upload.name, file=str(self._job.file(upload)), drawn=drawn)

    def _first_look(self, drawn: Drawn) -> str:
        """What the splice check says of one panel, which takes far less than a whole report."""
        self._say("Checking the panel that you drew", 0)
        with (
            contextlib.suppress(InputError),
            screening(self._detector, self._job.folder, checks=[SpliceCheck]) as checks,
        ):
            for page in self._split(drawn.input):
                for figure in (figure for figure in page.figures if figure.number == drawn.figure):
                    alone = dataclasses.replace(figure, panels=figure.panels[-1:])
                    only = dataclasses.replace(page, figures=[alone])
                    return _in_words(next(checks.pages(page.path, [only])).results)
        return ""

    def _say(self, status: str, share: float) -> None:
        """Shows progress. `share` counts the inputs, and the comparison as one more."""
        if self._job.cancelled.is_set() or self._stopping.is_set():
            raise _Cancelled
        self._job.status = self._on_drawn + status
        self._job.share = share / (len(self._job.uploads) + 1)

    def _reading(self, number: int, pages: Iterable[ScreenedPage]) -> Iterator[ScreenedPage]:
        uploads = self._job.uploads
        status = f"File {number} of {len(uploads)}: {uploads[number - 1].name}"
        self._say(status, number - 1)
        for done, page in enumerate(pages, 1):
            yield page
            # The number of pages is not known, so each one covers a share of what is left.
            self._say(f"{status}, page {done}", number - _SLOWING**done)

    def _comparing(self, items: Iterable[T], total: int) -> Iterator[T]:
        """The number of passes is not known either, so each covers half of what is left."""
        left, self._left = self._left, self._left / 2
        for done, item in enumerate(items):
            share = len(self._job.uploads) + 1 - left * (1 - done / max(total, 1) / 2)
            self._say("Comparing the panels", share)
            yield item


def _in_words(results: Sequence[Outcome]) -> str:
    match results:
        case [ScoredPanel(score=score, flagged=flagged), *_]:
            flag = "flagged" if flagged else "not flagged"
            return f"The panel that you drew is {flag} (score {score:.2f}). "
        case [NotScreened(reason=reason), *_]:
            return f"The panel that you drew is {reason}. "
    return ""
