"""Table 4: trained on SciSp-H and BioFors, tested on SciSp-C.

python train.py --config=configs/cross_scisp_c.py
"""

from ml_collections import ConfigDict

from urn_jax.config import defaults


def get_config() -> ConfigDict:
    config = defaults()
    config.model.gates = False
    config.data.train_on = ("scisp_h:data/scisp_h", "biofors:data/biofors")
    config.data.name = "scisp_c"
    config.data.root = "data/scisp_c"
    return config
