"""What all reports share: the files, saving as they go, and holding no picture in memory."""

import csv
import io
import json
import os
import re
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, ClassVar, Self

import jinja2
from markupsafe import Markup

from urn_jax import __version__
from urn_jax.core.files import spreadsheet_safe
from urn_jax.core.images import Mask, encode_png
from urn_jax.report import pictures
from urn_jax.report.folder import Folder

FORMAT = 1
FILES = PAGE, JSON, CSV = "report.html", "results.json", "results.csv"

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("urn_jax.report"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.globals["pictures"] = pictures

Fragment = Callable[[], Markup]
"""Reads a rendered part of the page back from disk."""


def _encoded(text: str) -> bytes:
    """A file name that is not valid Unicode is shown with escapes."""
    return text.encode(errors="backslashreplace")


class Report:
    """A context manager. However it is left, the results so far are saved.

    A subclass names its `template` and `columns`, appends to `inputs`, and gives `rows`.
    """

    template: ClassVar[str]
    columns: ClassVar[Sequence[str]]

    def __init__(self, folder: Folder, expected: int, about: dict[str, Any]) -> None:
        self.inputs: list[dict[str, Any]] = []
        self._folder, self._expected, self._about = folder, expected, about

    def __enter__(self) -> Self:
        self._folder.begin(FILES)
        # Beside the report, not in a shared folder: manuscripts are confidential.
        self._spool = tempfile.TemporaryFile(dir=self._folder.path)
        self._next_save = 0.0
        return self

    def __exit__(self, failure: type[BaseException] | None, *details: object) -> None:
        with self._spool:
            self._save(complete=failure is None)

    def rows(self) -> Iterable[Sequence[Any]]:
        raise NotImplementedError

    def context(self) -> dict[str, Any]:
        """What the template needs beside the content of `results.json`."""
        raise NotImplementedError

    def add(self, entry: dict[str, Any]) -> None:
        """Records a finished input. Saving takes at most a tenth of the time."""
        self.inputs.append(entry)
        if (start := time.monotonic()) > self._next_save:
            self._save(complete=False)
            self._next_save = start + max(2, 10 * (time.monotonic() - start))

    def fragment(self, macro: str, template: str, **values: Any) -> Fragment:
        """Renders a macro of a template now, while its pictures are in memory."""
        data = _encoded(getattr(_TEMPLATES.get_template(template).module, macro)(**values))
        offset, size = self._spool.seek(0, os.SEEK_END), self._spool.write(data)

        def read() -> Markup:
            self._spool.seek(offset)
            return Markup(self._spool.read(size).decode())

        return read

    def write_mask(self, source: str, number: int, mask: Mask) -> str:
        """The number of the input keeps two of one name apart."""
        stem = re.sub(r"[^A-Za-z0-9_-]+", "_", Path(source).stem)[:60]
        name = f"masks/{len(self.inputs) + 1:04d}-{stem}-{number:03d}.png"
        return self._folder.write(name, [encode_png(mask)])

    def _save(self, *, complete: bool) -> None:
        results = {
            "format": FORMAT,
            "version": __version__,
            "complete": complete,
            **self._about,
            "inputs": self.inputs,
        }
        self._folder.write(JSON, [json.dumps(results, indent=1, allow_nan=False).encode()])
        self._folder.write(CSV, self._csv())
        page = _TEMPLATES.get_template(self.template)
        parts = page.generate(**results, **self.context(), expected=self._expected)
        self._folder.write(PAGE, map(_encoded, parts))

    def _csv(self) -> Iterator[bytes]:
        text = io.StringIO("\ufeff")  # Without the mark, Excel does not read it as UTF-8.
        text.seek(1)
        for row in (self.columns, *self.rows()):
            csv.writer(text).writerow(spreadsheet_safe(c) if isinstance(c, str) else c for c in row)
        yield _encoded(text.getvalue())
