"""RSIID at the paper's settings.

    python train.py --config=configs/rsiid.py [--config.data.root=FOLDER]

The paper reports F1 81.4, MCC 81.4, AUC 99.3, accuracy 94.9 (quoted).
"""

from ml_collections import ConfigDict

from urn_jax.config import defaults


def get_config() -> ConfigDict:
    config = defaults()
    config.model.gates = False
    config.data.name = "rsiid"
    config.data.root = "data/rsiid"
    return config
