"""A compact URN that learns in under five minutes on two CPU cores, with no download.

    python train.py --config=configs/quickstart.py [--config.data.root=FOLDER]

Without a root, the blots are drawn. docs/results.md has the scores to expect.
"""

from ml_collections import ConfigDict

from urn_jax.config import compact_defaults


def get_config() -> ConfigDict:
    config = compact_defaults()
    # Three units, and Adam in the short second stage, compile in two thirds of the time.
    config.model.update(widths=(16, 32, 48), depths=(1, 1, 1), decoder_widths=(32, 16))
    config.model.update(attention_pools=(2, 4), first_dropout=2)
    config.data.name = "drawn"
    config.data.validation = 0.2
    config.forge.share = 0.65
    config.stage1.steps = 1200
    config.stage2.update(steps=160, optimizer="adam", learning_rate=5e-4)
    for stage in (config.stage1, config.stage2):
        stage.crops = ((32, 96),)
        stage.loss.positive = 6.0
    config.validate_every = 600
    # Each canvas is compiled for each stage, which here costs more than tiling does.
    config.canvases = ((96, 256),)
    return config
