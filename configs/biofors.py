"""BioFors at the paper's settings.

    python train.py --config=configs/biofors.py [--config.data.root=FOLDER]

The paper reports F1 30.3, MCC 30.4, AUC 87.8, accuracy 75.0 (quoted).
"""

from ml_collections import ConfigDict

from urn_jax.config import defaults


def get_config() -> ConfigDict:
    config = defaults()
    config.model.gates = False
    config.data.name = "biofors"
    config.data.root = "data/biofors"
    return config
