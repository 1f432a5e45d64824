"""The smallest run that has every part."""

from urn_jax.config import compact_defaults


def get_config():
    config = compact_defaults()
    config.model.update(
        widths=(4, 8),
        depths=(0, 1),
        line_context=False,
        decoder_widths=(4,),
        attention_pools=(2,),
        first_dropout=1,
        dtype="float32",
    )
    config.sampling.samples = 2
    config.batch_size = 4
    config.data.update(validation=0.2, workers=0)
    config.stage1.crops = config.stage2.crops = ((24, 48),)
    config.canvases = ((64, 128),)
    config.stage1.update(steps=12, average=0.9)
    config.stage2.steps = 8
    config.update(checkpoint_every=2, validate_every=6, log_every=1)
    return config
