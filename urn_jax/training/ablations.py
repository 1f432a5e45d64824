"""Table 5 as config switches, and a sweep that trains stage 1 once for all of them."""

import os
from typing import Any

from etils import epath
from ml_collections import ConfigDict

from urn_jax import config as configs
from urn_jax.core.errors import InputError

BASE = "stage1_only"

# The paper's text does not say which of its cases 4, 5, 7 and 8 is which graph.
CASES: dict[str, dict[str, Any]] = {
    BASE: {"stage2.steps": 0},
    "full": {},
    "no_uggc": {"model.encoder_module": "none"},
    "no_uema": {"model.decoder_module": "none"},
    "knn_graph": {"model.local": False, "model.knn": True},
    "global_graph": {"model.local": False},
    "undirected": {"model.directed": False},
    "unweighted": {"model.weighted": False},
    "undirected_unweighted": {"model.directed": False, "model.weighted": False},
    "encoder_self_attention": {"model.encoder_module": "self_attention"},
    "decoder_self_attention": {"model.decoder_module": "self_attention"},
    "decoder_cross_attention": {"model.decoder_module": "cross_attention"},
    "decoder_depthwise": {"model.decoder_module": "depthwise"},
    "uema_in_both": {"model.encoder_uema": True},
    "uema_in_encoder_only": {"model.encoder_uema": True, "model.decoder_module": "none"},
}


def run_of(
    config: ConfigDict, workdir: str | os.PathLike[str], case: str, seed: int
) -> tuple[ConfigDict, epath.Path]:
    """The config and the work directory of one case."""
    if case not in CASES:
        raise InputError(f"no ablation is named {case!r}. There are: {', '.join(CASES)}")
    folder, config = epath.Path(workdir), configs.from_dict(config.to_dict())
    config.update_from_flattened_dict({**CASES[case], "seed": seed})
    if case != BASE and not config.stage2.stage1_from:
        config.stage2.stage1_from = str(folder / BASE / f"seed{seed}")
    return config, folder / case / f"seed{seed}"


def tasks(cases: list[str], seeds: list[int]) -> list[tuple[str, int]]:
    """Every seed's stage 1 first, since the others need it."""
    ordered = dict.fromkeys([BASE, *cases])
    return [(case, seed) for case in ordered for seed in seeds]
