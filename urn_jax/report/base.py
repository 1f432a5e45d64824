"""What all reports share: a dossier for each input, any finding as a card, saving as they go."""

import collections
import copy
import csv
import hashlib
import io
import json
import re
import tempfile
import time
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, ClassVar, Generic, Self, TypeVar

from urn_jax import __version__
from urn_jax.core.errors import InputError
from urn_jax.core.files import spreadsheet_safe
from urn_jax.core.images import Mask, encode_png
from urn_jax.core.spool import Spool
from urn_jax.documents.figures import file_digest
from urn_jax.documents.inputs import Inputs
from urn_jax.report import wording
from urn_jax.report.depictions import Depictions
from urn_jax.report.dossier import Card, Dossier
from urn_jax.report.folder import CSV, JSON, PAGE, Folder
from urn_jax.report.gallery import Gallery, encoded
from urn_jax.report.page import TEMPLATES
from urn_jax.screening.findings import Finding, Location

FORMAT = 1
# Between two saves pass at least so many seconds, and so many times as long as the last one took.
_LEAST_PAUSE, _PAUSE_RATIO = 2, 10
_MOST_PLACES_IN_TITLE = 2

PartT = TypeVar("PartT")


class Report(Generic[PartT]):
    """A context manager. However it is left, the results so far are saved.

    Until something has been read, an earlier report in the folder is left as it is.

    A subclass names its `template`, the CSV's `columns` and the `blank` fields of an input's
    entry, and takes each part of an input in `add_part`.
    """

    template: ClassVar[str]
    columns: ClassVar[Sequence[str]]
    blank: ClassVar[dict[str, Any]]

    def __init__(self, folder: Folder, inputs: Inputs, about: dict[str, Any]) -> None:
        self.dossiers: dict[str, Dossier] = {}
        self._folder, self._about, self._expected = folder, about, len(inputs.files)
        self._names = wording.short_names(inputs.files)
        self._passed_over = [
            {**self._entry(path), "not_screened": [{**fields_of(Location(path)), "reason": reason}]}
            for path, reason in inputs.passed_over.items()
        ]
        self._ids = collections.Counter[str]()
        self._has_read, self._next_save = False, 0.0

    def __enter__(self) -> Self:
        self._file = tempfile.TemporaryFile(dir=self._folder.scratch)
        self.gallery = Gallery(Spool(self._file))
        self.depictions = Depictions(self.gallery, self.dossiers, self._expected)
        return self

    def __exit__(self, failure: type[BaseException] | None, *details: object) -> None:
        with self._file:
            self._save(complete=failure is None)

    @property
    def inputs(self) -> list[dict[str, Any]]:
        """The entries of `results.json`."""
        return [self.entry_of(dossier) for dossier in self.dossiers.values()] + self._passed_over

    @property
    def headline(self) -> str:
        """How many files need a look, and how many could not be read."""
        dossiers = self.dossiers.values()
        needing, unread = (
            sum(bool(d.findings) for d in dossiers),
            sum(bool(d.cause) for d in dossiers),
        )
        return wording.headline(needing, unread, len(dossiers))

    def entry_of(self, dossier: Dossier) -> dict[str, Any]:
        """Its entry, with the fields that follow from the rest of the dossier."""
        raise NotImplementedError

    def add_part(self, dossier: Dossier, part: PartT) -> int | None:
        """Records a part of an input, and returns the number of its page."""
        raise NotImplementedError

    def rows(self, entry: dict[str, Any]) -> Iterable[Sequence[Any]]:
        raise NotImplementedError

    def context(self) -> dict[str, Any]:
        """What the template needs beside the dossiers and the content of `results.json`."""
        return {}

    def add_input(self, path: str, parts: Iterable[PartT], file: str | None = None) -> str | None:
        """Takes parts until they end or fail, and returns the error if they fail.

        `file` is where the input is stored, if that is not at `path`.
        """
        file, entry = file or path, self._entry(path)
        dossier = Dossier(len(self.dossiers) + 1, file, self._names[path], entry)
        # This is what is saved if the run ends before the input does.
        entry["error"] = stopped = f"{path}: the run stopped before the end of this file"
        self.dossiers[path] = dossier
        try:
            entry["sha256"] = file_digest(file)
            for part in parts:
                self._has_read = True
                page = self.add_part(dossier, part)
                entry["error"] = f"{stopped}, after page {page}" if page else stopped
                self._save_now_and_then()
            entry["error"], self._has_read = None, True
        except InputError as error:
            entry["error"] = str(error).replace(file, path)
        except OSError:
            raise  # The report cannot be written, and that is no fault of this input.
        except Exception as error:  # One odd file must not cost a batch its other files.
            entry["error"] = f"{path}: urn failed on this file ({error!r})"
        self._save_now_and_then()
        return entry["error"]

    def add_finding(self, finding: Finding) -> None:
        """Renders it while its pictures are in memory, for each input that it concerns."""
        template = TEMPLATES.get_template(f"findings/{finding.kind}.html")
        parts: Any = template.make_module({"found": finding, "show": self.depictions})
        figures, pages = self.depictions.surroundings()
        html = TEMPLATES.get_template("card.html").render(parts=parts, figures=figures, pages=pages)
        body, key = self.gallery.keep(html), self._identity(finding)
        places = collections.defaultdict[str, dict[str, None]](dict)
        for location in finding.locations:
            places[location.path][wording.where(location)] = None
        for path in places.keys() & self.dossiers.keys():
            named, rest = list(places[path])[:_MOST_PLACES_IN_TITLE], len(places[path])
            title = " and ".join(named) + (", among others" if rest > len(named) else "")
            weight = 0 if finding.ordinary else parts.weight
            self.dossiers[path].cards.append(Card(key, parts.name, weight, title, body))

    def write_mask(self, dossier: Dossier, number: int, mask: Mask) -> str:
        """The number of the input keeps two of one name apart."""
        stem = re.sub(r"[^A-Za-z0-9_-]+", "_", Path(dossier.entry["path"]).stem)[:60]
        name = f"masks/{dossier.number:04d}-{stem}-{number:03d}.png"
        return self._folder.write(name, [encode_png(mask)])

    def _entry(self, path: str) -> dict[str, Any]:
        return {"path": path, "sha256": None, "error": None, **copy.deepcopy(self.blank)}

    def _identity(self, finding: Finding) -> str:
        """The same wherever the files lie, and whatever else is screened with them."""
        places = []
        for path, page, figure, box, *_ in finding.locations:
            digest = self.dossiers[path].entry["sha256"] if path in self.dossiers else None
            places.append(json.dumps([Path(path).name, digest, page, figure, box]))
        key = hashlib.sha256(json.dumps([finding.kind, sorted(places)]).encode()).hexdigest()[:16]
        self._ids[key] += 1
        return f"{key}-{self._ids[key]}"

    def _save_now_and_then(self) -> None:
        if self._has_read and (start := time.monotonic()) > self._next_save:
            self._save(complete=False)
            self._next_save = start + max(_LEAST_PAUSE, _PAUSE_RATIO * (time.monotonic() - start))

    def _save(self, *, complete: bool) -> None:
        if self._folder.holds_earlier_report and not self._has_read:
            return
        head = {"format": FORMAT, "version": __version__, "complete": complete}
        results = {**head, **self._about, "inputs": self.inputs}
        self._folder.write(JSON, [json.dumps(results, indent=1, allow_nan=False).encode()])
        self._folder.write(CSV, self._csv())
        parts = TEMPLATES.get_template(self.template).generate(
            **results,
            **self.context(),
            dossiers=sorted(self.dossiers.values(), key=lambda d: d.urgency, reverse=True),
            passed_over=self._passed_over,
            expected=self._expected,
            headline=self.headline,
            gallery=self.gallery,
        )
        self._folder.write(PAGE, map(encoded, parts))

    def _csv(self) -> Iterator[bytes]:
        text = io.StringIO("\ufeff")  # Without the mark, Excel does not read it as UTF-8.
        text.seek(1)
        for row in (self.columns, *(row for entry in self.inputs for row in self.rows(entry))):
            csv.writer(text).writerow(spreadsheet_safe(c) if isinstance(c, str) else c for c in row)
        yield encoded(text.getvalue())


def fields_of(location: Location) -> dict[str, Any]:
    """A location within the entry of its input."""
    return {key: value for key, value in location._asdict().items() if key != "path"}
