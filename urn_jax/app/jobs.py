"""The app's reports on disk. Each has a folder, in which the app chooses every name.

job.json         what was uploaded and drawn, and how screening ended
decisions.json   as the report's "Save decisions" writes it
inputs/          the uploads, by number
report/          what `urn detect` would write
"""

import contextlib
import dataclasses
import datetime
import json
import logging
import secrets
import shutil
import threading
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

from urn_jax.core import files, images
from urn_jax.core.boxes import Box
from urn_jax.core.errors import InputError
from urn_jax.documents.figures import DOCUMENT_SUFFIXES
from urn_jax.report.folder import JSON, PAGE

FORMAT = 1
UPLOADING, WAITING, RUNNING, DONE, STOPPED = "uploading", "waiting", "running", "done", "stopped"

_RECORD, _DECISIONS = "job.json", "decisions.json"
_LONGEST_NAME = 200

log = logging.getLogger(__name__)


class Upload(NamedTuple):
    """`name` is the user's, and is only ever shown. `stored` is the file's name in `inputs/`."""

    name: str
    stored: str


class Drawn(NamedTuple):
    """A panel that the user drew. `input` and `figure` count from 1."""

    input: int
    figure: int
    box: Box
    kind: str


@dataclasses.dataclass
class Job:
    """One report. `status` is a line for the user, and `share` how far it has come, if known.

    `refused` has a message for each file that was not stored, and `errors` for each not read.
    """

    folder: Path
    created: str
    state: str = UPLOADING
    status: str = "Receiving files"
    uploads: list[Upload] = dataclasses.field(default_factory=list)
    drawn: list[Drawn] = dataclasses.field(default_factory=list)
    refused: list[str] = dataclasses.field(default_factory=list)
    errors: list[str] = dataclasses.field(default_factory=list)

    def __post_init__(self) -> None:
        self.share: float | None = None
        self.cancelled = threading.Event()
        self._saving = threading.Lock()

    @property
    def report(self) -> Path:
        return self.folder / "report"

    @property
    def is_busy(self) -> bool:
        return self.state in (WAITING, RUNNING)

    @property
    def has_whole_report(self) -> bool:
        results = self.report / JSON
        return results.exists() and bool(json.loads(results.read_bytes())["complete"])

    def file(self, upload: Upload) -> Path:
        return self.folder / "inputs" / upload.stored

    def described(self) -> dict[str, Any]:
        """For the page's script."""
        facts = {key: getattr(self, key) for key in ("created", "state", "status", "share")}
        return {
            **facts,
            "id": self.folder.name,
            "names": [upload.name for upload in self.uploads],
            "errors": self.refused + self.errors,
            "viewable": (self.report / PAGE).exists(),
        }

    def become(self, state: str, status: str) -> None:
        self.status, self.share, self.state = status, None, state
        self.save()

    def save(self) -> None:
        with self._saving:
            record = {k: v for k, v in dataclasses.asdict(self).items() if k != "folder"}
            files.write_json(self.folder / _RECORD, {"format": FORMAT, **record})

    @contextlib.contextmanager
    def receiving(self, name: str) -> Iterator[Path]:
        """Yields where to write an upload, which counts if the block ends well."""
        suffix = PureWindowsPath(name).suffix.lower()
        known = suffix if suffix in (*DOCUMENT_SUFFIXES, *images.SUFFIXES) else ""
        stored = secrets.token_hex(8) + known
        with files.replacing(self.folder / "inputs" / stored) as partial:
            yield Path(partial)
        self.uploads.append(Upload(self._unique(name), stored))
        self.save()

    def decisions(self) -> dict[str, Any]:
        path = self.folder / _DECISIONS
        return json.loads(path.read_bytes())["decisions"] if path.exists() else {}

    def decide(self, finding: str, decision: Any) -> None:
        decisions = {**self.decisions(), finding: decision}
        files.write_json(self.folder / _DECISIONS, {"format": FORMAT, "decisions": decisions})

    def _unique(self, name: str) -> str:
        """Without folders, and numbered if another upload has the same name."""
        path, taken = PureWindowsPath(name), {upload.name for upload in self.uploads}
        stem, suffix = path.stem[:_LONGEST_NAME] or "unnamed", path.suffix[:_LONGEST_NAME]
        numbered = (f"{stem} ({n}){suffix}" for n in range(2, len(taken) + 2))
        return next(name for name in (stem + suffix, *numbered) if name not in taken)


class Jobs(dict[str, Job]):
    """All the reports in a folder, by their ids, oldest first."""

    def __init__(self, folder: Path) -> None:
        self.folder, found = folder, []
        for record in folder.glob(f"*/{_RECORD}"):
            try:
                found.append(_loaded(record))
            except (ValueError, LookupError, TypeError) as error:
                log.warning("%s: cannot be read (%s), so its report is not listed", record, error)
        super().__init__((job.folder.name, job) for job in sorted(found, key=lambda j: j.created))

    def create(self) -> Job:
        now = datetime.datetime.now(datetime.UTC).isoformat(timespec="milliseconds")
        job = Job(self.folder / secrets.token_hex(8), now)
        job.folder.mkdir(mode=0o700)
        (job.folder / "inputs").mkdir()
        job.save()
        self[job.folder.name] = job
        return job

    def delete(self, job: Job) -> None:
        shutil.rmtree(job.folder)
        del self[job.folder.name]


def _loaded(path: Path) -> Job:
    record = json.loads(path.read_bytes())
    if record.pop("format") > FORMAT:
        raise InputError("it was written by a newer urn-jax")
    job = Job(path.parent, **record)
    job.uploads = [Upload(*upload) for upload in job.uploads]
    job.drawn = [Drawn(input, figure, Box(*box), kind) for input, figure, box, kind in job.drawn]
    if job.state not in (DONE, STOPPED):
        job.become(STOPPED, "Stopped when the app was closed")
    return job
