"""Table 5 and its controls as config switches, and a sweep that trains stage 1 only once."""

from collections.abc import Mapping
from typing import Any

from etils import epath

from urn_jax.config import Settings, record
from urn_jax.config.keys import keys_of
from urn_jax.config.schema import StageSettings
from urn_jax.core import files
from urn_jax.core.errors import InputError
from urn_jax.core.files import PathLike
from urn_jax.training import starting

BASE = "stage1_only"
LONGER = "stage1_longer"
"""Stage 1 trained on as stage 2 is, for as many steps: what a stage 2 has to beat."""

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
    # The controls, which the paper does not have.
    LONGER: {},
    "no_modules": {"model.encoder_module": "none", "model.decoder_module": "none"},
    "shuffled_uncertainty": {"model.uncertainty": "shuffled"},
}


def _training_of(values: Mapping[str, Any], stage: str, to: str) -> dict[str, Any]:
    """How `stage` is trained, under the keys of the stage `to`."""
    keys = keys_of(StageSettings)
    return {f"{to}.{key}": values[f"{stage}.{key}"] for key in keys}


def run_of(
    settings: Settings, sweep: PathLike, case: str, seed: int
) -> tuple[Settings, epath.Path]:
    """The settings and the work directory of one case."""
    if case not in CASES:
        raise InputError(f"no ablation is named {case!r}. There are: {', '.join(CASES)}")
    folder, changes = epath.Path(sweep), {**CASES[case], "seed": seed}
    if case != BASE and settings.stage2.skipped:
        raise InputError(f"config: {case} needs a stage 2. Give --config.stage2.steps")
    stage1 = settings.stage2.stage1_from or str(folder / BASE / f"seed{seed}")
    if case == LONGER:
        changes |= _training_of(settings.values(), "stage2", to="stage1")
        start = files.absolute(starting.lender(stage1))
        changes |= {"init_from": start, "stage2.steps": 0, "stage2.stage1_from": ""}
    elif case != BASE:
        changes["stage2.stage1_from"] = stage1
    return settings.changed(changes), folder / case / f"seed{seed}"


def sweep_of(workdir: epath.Path) -> tuple[dict[str, Any], str]:
    """The config and the folder of the sweep that a stored run is in, or of a new one beside it."""
    workdir = epath.Path(files.absolute(workdir))
    values, case, sweep = (
        dict(record.read(workdir).values),
        workdir.parent.name,
        workdir.parent.parent,
    )
    if case not in CASES or workdir.name != f"seed{values['seed']}":
        return values, f"{workdir}-ablations"
    if case == LONGER:
        start = values["init_from"]
        first = record.read(epath.Path(start)).values
        values |= _training_of(values, "stage1", to="stage2")
        values |= _training_of(first, "stage1", to="stage1")
        values |= {"init_from": first["init_from"], "stage2.stage1_from": start}
    full = Settings().values()
    values |= {key: full[key] for key in CASES[case] if case != BASE}
    if values["stage2.stage1_from"] == str(sweep / BASE / workdir.name):
        values["stage2.stage1_from"] = ""
    return values, str(sweep)


def tasks(cases: list[str], seeds: list[int]) -> list[tuple[str, int]]:
    """A sweep's (case, seed) pairs. Every seed's stage 1 comes first, since the others need it."""
    ordered = dict.fromkeys([BASE, *cases])
    return [(case, seed) for case in ordered for seed in seeds]
