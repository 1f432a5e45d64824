"""The first of the two rounds that made the weights in the package. See configs/compact.py."""

from ml_collections import ConfigDict

from urn_jax.config import load


def get_config() -> ConfigDict:
    config = load("compact")
    config.update(seed=0, fit_masks=False)
    config.stage1.crops = ((32, 96), (64, 128), (32, 96), (32, 224), (32, 96))
    config.stage1.loss.update(positive=3.0, image=0.04)
    config.stage1.update(steps=16_000, learning_rate=4e-3, decay=0.8)
    config.stage2.steps = 0
    return config
