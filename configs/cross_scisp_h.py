"""Table 4: trained on BioFors and SciSp-C, tested on SciSp-H.

python train.py --config=configs/cross_scisp_h.py
"""

from ml_collections import ConfigDict

from urn_jax.config import defaults


def get_config() -> ConfigDict:
    config = defaults()
    config.model.gates = False
    config.data.train_on = ("biofors:data/biofors", "scisp_c:data/scisp_c")
    config.data.name = "scisp_h"
    config.data.root = "data/scisp_h"
    return config
