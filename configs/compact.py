"""The recipe of the weights in the package. docs/model-card.md has its data and its scores.

    python train.py --config=configs/compact.py --config.data.root=FOLDER \\
        --config.forge.panels=FOLDER,FOLDER --config.forge.microscopy=FOLDER
"""

from ml_collections import ConfigDict

from urn_jax.config import compact_defaults


def get_config() -> ConfigDict:
    config = compact_defaults()
    config.model.update(widths=(32, 48, 64, 64), decoder_widths=(48, 32, 16))
    # Small crops teach most for their cost. The others show whole strips and tall blots.
    config.stage1.crops = ((32, 96), (64, 128), (32, 96), (32, 224), (32, 96))
    config.batch_size = 24
    config.data.validation = 0.2
    config.forge.update(share=0.96, drawn=0.1, validation=1200)
    config.stage1.update(steps=16_000, learning_rate=4e-3, warmup=0.01, decay=0.8, average=0.998)
    # Stage 2 sees more of each panel, and is pushed harder on faint seams and on false alarms.
    config.stage2.crops = ((32, 192), (64, 128))
    config.stage2.loss.update(positive=8.0, image=0.12)
    config.stage2.update(steps=2600, learning_rate=1e-3, decay=0.9, average=0.998)
    config.update(checkpoint_every=1000, validate_every=8000, log_every=100)
    return config
