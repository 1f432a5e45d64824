"""The network of the weights in the package, from random weights. It is meant for an accelerator.

    python train.py --config=configs/compact.py --config.data.root=FOLDER \\
        --config.forge.panels=FOLDER --config.forge.microscopy=FOLDER

docs/model-card.md has the data, the rounds that the shipped weights went through, and their scores.
It trains stage 1 alone. `--config.stage2.steps=1800` adds a stage 2.
"""

from ml_collections import ConfigDict

from urn_jax.config import compact_defaults


def get_config() -> ConfigDict:
    config = compact_defaults()
    config.model.update(widths=(32, 48, 64, 64), decoder_widths=(48, 32, 16))
    config.update(seed=1, batch_size=128, fit_masks=True)
    # An accelerator takes crops faster than the cores can forge them.
    config.data.update(validation=0.2, uses=4)
    config.forge.update(share=0.99, drawn=0.04, validation=1200)
    # Long crops show the old JPEG edges that only add up to a line along a strip.
    config.stage1.crops = ((48, 256), (96, 192))
    config.stage1.loss.update(positive=4.0, image=0.15, mining=0.02)
    config.stage1.update(steps=30_000, learning_rate=3e-3, warmup=0.01, decay=0.8, average=0.999)
    # As it is and turned half round: with `views.upright`, no quarter turn changes the score.
    config.sampling.update(sampler="flips", samples=2, blend=0.5)
    config.views.update(reductions=(1, 2, 3, 4, 6, 8), upright=True, trim=True, fade=True)
    # Published panels and their reductions fit these four with little padding.
    config.canvases = ((32, 192), (64, 256), (128, 448), (256, 256))
    config.stage2.crops = ((32, 320), (64, 128))
    config.stage2.loss.update(positive=8.0, image=0.12, mining=0.15)
    config.stage2.update(steps=0, learning_rate=6e-4, decay=0.95, average=0.998)
    config.update(checkpoint_every=1000, validate_every=10_000, log_every=100)
    return config
