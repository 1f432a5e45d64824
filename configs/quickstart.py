"""A compact URN that learns in under five minutes on two CPU cores, with no download.

    python train.py --config=configs/quickstart.py [--config.data.root=FOLDER]

Without a root, the blots are drawn. docs/results.md has the scores to expect.
"""

from ml_collections import ConfigDict

from urn_jax.config import compact_defaults


def get_config() -> ConfigDict:
    config = compact_defaults()
    config.data.name = "drawn"
    config.data.validation = 0.2
    config.stage1.crops = config.stage2.crops = ((48, 128),)
    config.batch_size = 8
    config.stage1.steps = 1400
    config.stage2.steps = 250
    config.stage2.learning_rate = 5e-4
    config.validate_every = 700
    # Each canvas is compiled for each stage, which here costs more than tiling does.
    config.canvases = ((96, 256),)
    return config
