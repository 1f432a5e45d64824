"""The paper's regime on a small network: a fixed set, no forge, no line context, MC-Dropout.

    urn sweep --config=configs/few_images.py --config.data.root=FOLDER --cases stage1_longer full

docs/results.md has the scores.
"""

from ml_collections import ConfigDict

from urn_jax.config import compact_defaults


def get_config() -> ConfigDict:
    config = compact_defaults()
    config.model.update(widths=(16, 32, 48), depths=(1, 1, 1), decoder_widths=(32, 16))
    config.model.update(line_context=False, dropout_rate=0.5, first_dropout=0)
    config.model.update(gates=False, attention_pools=(2, 2))
    config.sampling.update(samples=5, measure="paper")
    config.data.validation = 0.2
    config.forge.share = 0.0
    config.stage1.steps, config.stage2.steps = 2000, 500
    for stage in (config.stage1, config.stage2):
        stage.update(learning_rate=3e-3, warmup=0.05, decay=0.85, average=0.99, crops=((32, 128),))
        stage.loss.update(positive=4.0, image=0.15, mining=0.02)
    config.update(batch_size=8, fit_masks=True, canvases=((32, 128),), validate_every=2000)
    return config
