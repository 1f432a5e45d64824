"""The configs that config files start from."""

from collections.abc import Mapping
from typing import Any

from flax import traverse_util
from ml_collections import ConfigDict, FieldReference

from urn_jax.config import keys, schema


def as_config(values: Mapping[str, Any] | ConfigDict) -> ConfigDict:
    """The defaults, updated with `values`. It is locked, so a mistyped key is an error."""
    # A `ConfigDict` holds a key to the type of its first value, which is too narrow for a union.
    fields = {
        name: FieldReference(value, object) if keys.options(schema.KEYS[name].kind)[1:] else value
        for name, value in schema.typed(values).items()
    }
    return ConfigDict(traverse_util.unflatten_dict(fields, sep=".")).lock()


def defaults() -> ConfigDict:
    """The paper's settings, but for `model.gates`. `docs/configuration.md` explains each key."""
    return as_config({"model.dtype": "auto"})


def compact_defaults() -> ConfigDict:
    """A small network at native resolution, trained from scratch with the help of the forge."""
    config = defaults()
    config.model.update(
        features="high_pass",
        stem_kernel=5,
        bottleneck=False,
        widths=(16, 32, 48, 64),
        depths=(1, 1, 1, 1),
        line_context=True,
        decoder_widths=(32, 16, 16),
        dropout_rate=0.125,
        first_dropout=3,
        attention_pools=(2, 4, 8),
        remat=False,
    )
    config.sampling.update(samples=4, measure="entropy")
    config.imagenet_weights = ""
    config.batch_size = 16
    config.data.update(resize=0, quarter_turns=0.0, degrade=0.03)
    config.forge.share = 0.75
    for stage, rate in ((config.stage1, 7e-3), (config.stage2, 1.5e-3)):
        stage.optimizer = "muon"
        stage.loss.update(positive=3.0, dice=0.7, image=0.04)
        stage.update(learning_rate=rate, warmup=0.03, decay=0.6, weight_decay=0.03, clip_norm=1.0)
    return config
