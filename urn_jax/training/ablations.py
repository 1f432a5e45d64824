"""Table 5 as config switches, and a sweep that trains stage 1 once for all of them."""

from typing import Any

from etils import epath

from urn_jax.config import Settings, record
from urn_jax.core import files
from urn_jax.core.errors import InputError
from urn_jax.core.files import PathLike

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
    settings: Settings, sweep: PathLike, case: str, seed: int
) -> tuple[Settings, epath.Path]:
    """The settings and the work directory of one case."""
    if case not in CASES:
        raise InputError(f"no ablation is named {case!r}. There are: {', '.join(CASES)}")
    folder, changes = epath.Path(sweep), {**CASES[case], "seed": seed}
    if case != BASE and settings.stage2.skipped:
        raise InputError(f"config: {case} needs a stage 2. Give --config.stage2.steps")
    if case != BASE and not settings.stage2.stage1_from:
        changes["stage2.stage1_from"] = str(folder / BASE / f"seed{seed}")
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
    full = Settings().values()
    values |= {key: full[key] for key in CASES[case] if case != BASE}
    if values["stage2.stage1_from"] == str(sweep / BASE / workdir.name):
        values["stage2.stage1_from"] = ""
    return values, str(sweep)


def tasks(cases: list[str], seeds: list[int]) -> list[tuple[str, int]]:
    """A sweep's (case, seed) pairs. Every seed's stage 1 comes first, since the others need it."""
    ordered = dict.fromkeys([BASE, *cases])
    return [(case, seed) for case in ordered for seed in seeds]
