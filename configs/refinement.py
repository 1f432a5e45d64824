"""The paper's stage 2 on the stage 1 of the weights in the package: a short trial for a CPU.

    urn sweep --config=configs/refinement.py --config.data.root=FOLDER \\
        --config.forge.panels=FOLDER --cases stage1_longer full

docs/results.md has the scores.
"""

import dataclasses

from ml_collections import ConfigDict

from urn_jax.config import load
from urn_jax.config.schema import ViewSettings


def get_config() -> ConfigDict:
    config = load("finetune")
    # A run needs a stage 1 of its own. This one step leaves its parameters as they are.
    config.stage1.update(steps=1, learning_rate=1e-9)
    config.model.update(gates=False, attention_pools=(1, 1, 2))
    config.sampling.update(measure="paper", blend=0.0)
    config.stage2.update(steps=400, learning_rate=2e-3, decay=0.85, average=0.99)
    config.stage2.loss.update(config.stage1.loss)
    config.forge.update(share=0.99, drawn=0.04)
    # Attention on cells of 4 pixels is costly on a large canvas.
    config.stage2.crops = config.canvases = ((32, 128),)
    config.views.update(dataclasses.asdict(ViewSettings()))
    config.batch_size = 8
    return config
