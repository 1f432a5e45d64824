"""SciSp-C at the paper's settings.

    python train.py --config=configs/scisp_c.py [--config.data.root=FOLDER]

The paper reports F1 38.5, MCC 39.3, AUC 85.9, accuracy 75.0 (quoted).
"""

from ml_collections import ConfigDict

from urn_jax.config import defaults


def get_config() -> ConfigDict:
    config = defaults()
    config.model.gates = False
    config.data.name = "scisp_c"
    config.data.root = "data/scisp_c"
    return config
