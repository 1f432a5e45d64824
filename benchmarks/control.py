"""A positive control: a drawn task that stage 2 can only solve by reading y_u.

    python -m benchmarks.control [--steps 400] [--seeds 3]

A picture has lanes, half of them junctions, and a stretch of each lane is blanked out. Stage 1's
made-up samples average ½ on every blank, so neither the picture nor y_m tells one from another.
Where the samples disagree, the blank hides more of its lane, which only the confident rest of that
lane can restore. Where they agree, it hides nothing. On the blanks of junctions, a network that
does not read y_u is right half of the time.
"""

import argparse
import dataclasses
import functools
from typing import Any

import jax
import numpy as np

from urn_jax import runtime
from urn_jax.config.schema import LossWeights, StageSettings
from urn_jax.evaluation.protocol import markdown
from urn_jax.model import Architecture, Stage2, Variables, initialize
from urn_jax.runtime import programs
from urn_jax.training.steps import Batch, Recipe, initial_state, refining_step
from urn_jax.uncertainty import Sampling

# A picture has so many square cells down and across, and a lane is one cell wide.
CELL, ROWS, LANES = 4, 4, 6
BATCH, TEST_PICTURES = 16, 256
# The logit of a sample that is sure.
SURE = 6.0

NETWORK = Architecture(
    stem_kernel=3,
    bottleneck=False,
    widths=(8, 16),
    depths=(0, 1),
    decoder_widths=(16, 8),
    attention_pools=(2,),
    gates=False,
)
# The paper's measure, whose narrow range makes the task as hard as it can be.
SAMPLING = Sampling(samples=2)
TRAINING = StageSettings(learning_rate=1e-2, decay=0.5, loss=LossWeights(positive=1.0, image=0.0))
MODULES: dict[str, dict[str, Any]] = {
    "neither": {"encoder_module": "none", "decoder_module": "none"},
    "UGGC": {"decoder_module": "none"},
    "UGGC with self-weights": {"decoder_module": "none", "self_weights": True},
    "UEMA": {"encoder_module": "none"},
}


def drawn(rng: np.random.Generator, count: int) -> tuple[Batch, np.ndarray]:
    """A batch, whose `asked` marks the blanks of junctions, and stage 1's two samples of it."""
    junction, doubted = rng.random((2, count, 1, LANES)) < 0.5
    blank = np.arange(ROWS)[:, None] == rng.integers(ROWS, size=(count, 1, LANES))
    logits = np.where(junction, SURE, -SURE)
    samples = np.stack([np.where(blank, sign * SURE * doubted, logits) for sign in (1, -1)])

    def pixels(cells: np.ndarray) -> np.ndarray:
        return cells.repeat(CELL, -2).repeat(CELL, -1)

    tones = rng.normal(pixels(np.where(blank, 128, np.where(junction, 176, 80))), 8)
    batch = {
        "images": tones.astype(np.uint8)[..., None].repeat(3, -1),
        "masks": pixels(junction & (doubted | ~blank)),
        "asked": pixels(junction & blank),
    }
    return batch, pixels(samples).astype(np.float32)


@functools.cache
def _step(recipe: Recipe) -> Any:
    return programs.jit(functools.partial(refining_step, recipe))


def trained(arch: Architecture, steps: int, seed: int) -> Variables:
    recipe, rng = Recipe(arch, SAMPLING, TRAINING, steps), np.random.default_rng(seed)
    key = jax.random.key(seed)
    state = initial_state(recipe, initialize(Stage2(arch), key), key)
    for _ in range(steps):
        state, _ = _step(recipe)(state, *drawn(rng, BATCH))
    return state.result


def accuracy(arch: Architecture, variables: Variables, uncertainty: str) -> float:
    """The share of the pixels in the blanks of junctions that stage 2 gets right."""
    batch, samples = drawn(np.random.default_rng((0, 1)), TEST_PICTURES)
    stage = Stage2(dataclasses.replace(arch, uncertainty=uncertainty))
    logits = programs.jit(stage.apply)(variables, batch["images"], *SAMPLING.guidance(samples))
    return float(((np.asarray(logits) > 0) == batch["masks"])[batch["asked"]].mean())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=400)
    parser.add_argument("--seeds", type=int, default=3)
    args = parser.parse_args()
    runtime.tune_process()
    rows = []
    for name, switches in MODULES.items():
        arch = dataclasses.replace(NETWORK, **switches)
        runs = [trained(arch, args.steps, seed) for seed in range(args.seeds)]
        rows.append({"module": name})
        for y_u in ("given", "shuffled"):
            rows[-1][f"y_u {y_u}"] = ", ".join(f"{accuracy(arch, v, y_u):.1%}" for v in runs)
    print(markdown(rows))


if __name__ == "__main__":
    main()
