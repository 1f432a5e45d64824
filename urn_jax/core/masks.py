"""Reads a file that marks pixels."""

from urn_jax.core.images import Mask, Source, read_frames


def read_mask(source: Source) -> Mask:
    """True where a mask is bright, whether it was saved as 0/1, 0/255, palette, colour or JPEG."""
    level = next(read_frames(source, background=0)).max(-1)
    peak = int(level.max())
    # Small values are class numbers. Larger ones may carry JPEG's ringing or smoothed edges.
    return level > (0 if peak < 32 else peak / 2)
