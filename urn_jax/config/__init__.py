"""A run's settings, in two forms.

A *config* is the `ConfigDict` that users write in files and override with `--config.KEY`.
`Settings.of(config)` checks it and freezes it, and all other code takes those *settings*.
"""

from urn_jax.config.loading import load, overridden, packaged_configs
from urn_jax.config.presets import compact_defaults, defaults
from urn_jax.config.schema import Settings

__all__ = ["Settings", "compact_defaults", "defaults", "load", "overridden", "packaged_configs"]
