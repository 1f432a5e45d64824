"""Table 4: trained on SciSp-C and SciSp-H, tested on BioFors.

python train.py --config=configs/cross_biofors.py
"""

from ml_collections import ConfigDict

from urn_jax.config import defaults


def get_config() -> ConfigDict:
    config = defaults()
    config.model.gates = False
    config.data.train_on = ("scisp_c:data/scisp_c", "scisp_h:data/scisp_h")
    config.data.name = "biofors"
    config.data.root = "data/biofors"
    return config
