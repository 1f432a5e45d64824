"""The pictures in a Word or PowerPoint file, cropped and turned as its layout says."""

from collections.abc import Iterator
from pathlib import Path

from urn_jax.documents.office import slides, word
from urn_jax.documents.office.package import opened
from urn_jax.documents.office.pictures import Pictures
from urn_jax.documents.pages import Page


def pages(path: Path) -> Iterator[Page]:
    """Last comes a page without a number, if the file stores pictures that no page draws."""
    with opened(path) as package:
        main, pictures = package.main(), Pictures(package)
        reader = slides if main.root.find("{*}body") is None else word
        yield from reader.pages(package, main, pictures)
        if others := list(pictures.never_met()):
            yield Page(None, [], others)
