"""The recipe of the weights in the package. docs/model-card.md has its data and its scores.

    DATA='--config.data.root=FOLDER --config.forge.panels=FOLDER --config.forge.microscopy=FOLDER'
    python train.py --config=configs/compact_start.py $DATA
    python train.py --config=configs/compact.py $DATA --config.init_from=runs/compact_start

Without `init_from` it starts from random weights.
"""

from ml_collections import ConfigDict

from urn_jax.config import compact_defaults


def get_config() -> ConfigDict:
    config = compact_defaults()
    config.model.update(widths=(32, 48, 64, 64), decoder_widths=(48, 32, 16))
    config.update(seed=1, batch_size=24, fit_masks=True)
    config.data.validation = 0.2
    config.forge.update(share=0.96, drawn=0.1, validation=1200)
    # Small crops teach most for their cost. The others show whole strips and tall blots.
    config.stage1.crops = ((32, 96), (64, 96), (32, 96), (48, 192))
    config.stage1.loss.update(positive=5.0, image=0.06)
    config.stage1.update(steps=20_000, learning_rate=3e-3, warmup=0.01, decay=0.85, average=0.998)
    # A view turned half round errs otherwise than stage 2 does, so their mean beats either.
    config.sampling.update(sampler="flips", samples=2, blend=0.5)
    # Most false alarms are old JPEG edges, which only add up to a line along a long strip.
    config.stage2.crops = ((32, 320), (64, 128))
    config.stage2.loss.update(positive=8.0, image=0.12, mining=0.15)
    config.stage2.update(steps=1800, learning_rate=6e-4, decay=0.95, average=0.998)
    config.update(checkpoint_every=1000, validate_every=10_000, log_every=100)
    return config
