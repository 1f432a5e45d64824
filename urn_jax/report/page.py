"""The templates, and the styles and scripts that are written into each page."""

import base64
import dataclasses
import functools
from pathlib import Path

import jinja2
from markupsafe import Markup

from urn_jax import __version__
from urn_jax.report import shapes, wording

_HERE = Path(__file__).parent


@functools.cache
def _import_map() -> dict[str, dict[str, str]]:
    """Each module as a data URI, so that one file holds them all with no bundler."""
    return {
        "imports": {
            f"urn/{path.relative_to(_HERE / 'scripts').with_suffix('').as_posix()}": (
                f"data:text/javascript;base64,{base64.b64encode(path.read_bytes()).decode()}"
            )
            for path in sorted((_HERE / "scripts").rglob("*.js"))
        }
    }


def _style(name: str) -> Markup:
    return Markup((_HERE / "styles" / f"{name}.css").read_text(encoding="utf-8"))


TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("urn_jax.report"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
TEMPLATES.globals.update(
    version=__version__, import_map=_import_map, style=_style, shapes=shapes, wording=wording
)
TEMPLATES.filters.update(fields=dataclasses.asdict, counted=wording.counted)
