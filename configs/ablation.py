"""Table 5 with gates, at compact size: 12 minutes for a stage 1 and 4 for a stage 2, on one core.

urn sweep --config=configs/ablation.py --config.data.root=FOLDER
"""

from ml_collections import ConfigDict

from urn_jax.config import compact_defaults


def get_config() -> ConfigDict:
    config = compact_defaults()
    config.data.validation = 0.2
    config.forge.share = 0.85
    config.stage1.update(steps=12_000, learning_rate=5e-3, average=0.998)
    config.stage2.update(steps=1500, learning_rate=4e-4, decay=0.95, average=0.995)
    for stage in (config.stage1, config.stage2):
        stage.crops = ((32, 128),)
        stage.loss.positive = 6.0
    config.update(
        canvases=((64, 256),), checkpoint_every=1000, validate_every=12_000, log_every=100
    )
    return config
