"""SciSp-H at the paper's settings.

    python train.py --config=configs/scisp_h.py [--config.data.root=FOLDER]

The paper reports F1 38.9, MCC 38.9, AUC 78.0, accuracy 68.7 (quoted).
"""

from ml_collections import ConfigDict

from urn_jax.config import defaults


def get_config() -> ConfigDict:
    config = defaults()
    config.model.gates = False
    config.data.name = "scisp_h"
    config.data.root = "data/scisp_h"
    return config
