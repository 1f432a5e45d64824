"""Adapts the weights in the package to a lab's own images.

    urn forge MY_BLOTS --out my_set
    python train.py --config=configs/finetune.py --config.data.root=my_set

It has their network and their stages. The forge keeps making new splices from the pristine
training images, and from drawn blots.
"""

from ml_collections import ConfigDict

from urn_jax.config import load
from urn_jax.config.keys import Mark
from urn_jax.detector.weights import Weights


def get_config() -> ConfigDict:
    config, shipped = load("compact"), Weights.load()
    config.update_from_flattened_dict(shipped.settings.values(Mark.WEIGHTS))
    config.init_from = "shipped"
    config.batch_size, config.data.uses = 16, 1
    config.forge.update(share=0.7, drawn=0.2, validation=200)
    config.stage1.update(steps=600, learning_rate=3e-4, warmup=0.05, crops=((48, 160),))
    config.stage1.loss.image, config.stage1.average = 0.06, 0.998
    config.stage2.update(learning_rate=2e-4, warmup=0.05, crops=((48, 160),))
    config.stage2.steps = 300 if shipped.stage2 else 0
    config.update(checkpoint_every=100, validate_every=300, log_every=20)
    return config
