import functools
import os
from pathlib import Path

import jax
import numpy as np
from PIL import Image
from tensorboardX.proto.event_pb2 import Event

from urn_jax import config as configs
from urn_jax.model import Architecture, Stage1, Stage2, initialize

ROOT = Path(__file__).parents[1]
TINY_CONFIG = str(ROOT / "tests" / "tiny_config.py")

# The paper's layout and the compact one, at a few channels.
PAPER_LIKE = Architecture(
    widths=(4, 8, 16), depths=(0, 1, 1), decoder_widths=(8, 4, 4), attention_pools=(1, 2)
)
COMPACT_LIKE = Architecture(
    features="high_pass",
    stem_kernel=3,
    bottleneck=False,
    widths=(4, 8, 8),
    depths=(1, 1, 1),
    line_context=True,
    decoder_widths=(8, 4),
    dropout_rate=0.125,
    first_dropout=2,
    neighbours=8,
    attention_pools=(1, 2),
)


def tiny_settings(root="", **overrides):
    texts = {key.replace("__", "."): str(value) for key, value in overrides.items()}
    return configs.Settings.of(configs.load(TINY_CONFIG, {"data.root": str(root), **texts}))


@functools.cache
def fresh(arch, stage):
    return initialize((Stage1, Stage2)[stage - 1](arch), jax.random.key(stage))


def jittered(variables, seed=0):
    """As after training: no gate is zero, and no statistic is at its starting value."""
    rng = np.random.default_rng(seed)
    return jax.tree.map(lambda x: x + rng.uniform(-0.15, 0.15, x.shape).astype("f"), variables)


def assert_trees_close(got, expected, tolerance=1e-4):
    """Relative to the largest value in the whole tree."""
    scale = max(np.abs(leaf).max() for leaf in jax.tree.leaves(expected))
    jax.tree.map(
        lambda a, b: np.testing.assert_allclose(a, b, rtol=0, atol=tolerance * scale), got, expected
    )


def seamed(seed, spliced):
    """A noisy 32×64 panel and its mask. If it is spliced, one side of a column is brighter."""
    rng, columns = np.random.default_rng(seed), np.tile(np.arange(64), (32, 1))
    seam, step = rng.integers(12, 52), rng.choice((-40, 40)) * spliced
    image = rng.normal(rng.uniform(80, 170), 3, columns.shape) + step * (columns >= seam)
    return image.astype(np.uint8), (np.abs(columns - seam) <= 3) & spliced


def write_papers(root, papers, each):
    """`images/` and `masks/`, with a sub-folder for each paper. Half of the panels are spliced."""
    for number in range(papers * each):
        pair = seamed(number, number % 2 == 0)
        for folder, array in zip(("images", "masks"), pair, strict=True):
            path = root / folder / f"paper{number // each}" / f"{number}.png"
            path.parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(array).save(path)
    return root


def contents(folder):
    """Every file below a folder, to show later that none has changed."""
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def logged(workdir, stage, tag):
    """A TensorBoard scalar, by step."""
    values = {}
    for path in sorted((workdir / "logs" / f"stage{stage}").iterdir(), key=os.path.getmtime):
        data = path.read_bytes()
        while len(data) >= 16 + (size := int.from_bytes(data[:8], "little")):
            event, data = Event.FromString(data[12 : 12 + size]), data[16 + size :]
            values.update((event.step, v.simple_value) for v in event.summary.value if v.tag == tag)
    return values
