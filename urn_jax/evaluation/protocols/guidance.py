"""Whether stage 2 uses its guidance: its scores with y_u spoilt, and with each module off."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Scalar
from matplotlib.figure import Figure

from urn_jax.core.errors import InputError
from urn_jax.data.samples import Sample
from urn_jax.detector.detector import Detector
from urn_jax.detector.predict import predict
from urn_jax.detector.weights import Weights
from urn_jax.evaluation import metrics, pictures, protocol, scoring
from urn_jax.model import Architecture
from urn_jax.model.encoder import EncoderUnit
from urn_jax.model.features import Images
from urn_jax.model.padding import Map, Sizes
from urn_jax.model.uema import UEMA
from urn_jax.model.uggc import UGGC
from urn_jax.runtime import programs

# The branches are measured on so many images of each class.
_MEASURED = 16


def variants(arch: Architecture) -> dict[str, Mapping[str, Any]]:
    """The switches of each row. A module that is switched off leaves its weights unread."""
    rows: dict[str, Mapping[str, Any]] = {
        "y_u zeroed": {"model.uncertainty": "zeroed"},
        "y_u shuffled": {"model.uncertainty": "shuffled"},
    }
    encoder = {"model.encoder_module": "none", "model.encoder_uema": False}
    decoder = {"model.decoder_module": "none"}
    in_encoder = arch.encoder_module != "none" or arch.encoder_uema
    in_decoder = arch.decoder_module != "none" and arch.attention_pools
    if in_encoder and in_decoder:
        rows |= {"encoder's modules off": encoder, "decoder's modules off": decoder}
    return rows | {"all modules off": encoder | decoder} if in_encoder or in_decoder else {}


def _relative_size(branch: Map, trunk: Map) -> Scalar:
    """‖branch‖ / ‖trunk‖. Both are zero in the padding."""
    branch_norm, trunk_norm = (jnp.linalg.norm(x.astype(jnp.float32)) for x in (branch, trunk))
    return branch_norm / jnp.maximum(trunk_norm, 1e-9)


def branches(weights: Weights, images: Images, sizes: Sizes) -> dict[str, dict[str, Scalar]]:
    """For each new branch of stage 2, its size beside the map that it is added to.

    A UGGC also has the neighbours' share of its normalised adjacency.
    """
    found, units = {}, []

    def intercept(method: Any, args: Any, kwargs: Any, context: Any) -> Any:
        result, module = method(*args, **kwargs), context.module
        if context.method_name != "__call__":
            return result
        if isinstance(module, EncoderUnit):
            units.append(result)  # A UGGC runs right after the unit that it is added to.
        elif isinstance(module, UGGC):
            size, share = _relative_size(result, units[-1]), module.neighbours_share(*args).mean()
            found[module.name] = {"relative_size": size, "neighbours_share": share}
        elif isinstance(module, UEMA):
            found[module.name] = {"relative_size": _relative_size(result - args[0], args[0])}
        return result

    settings, stages = weights.settings, (weights.stage1, weights.stage2)
    key = jax.random.key(settings.seed)
    with nn.intercept_methods(intercept):
        predict(settings.model, settings.sampling, *stages, images, sizes, key)
    return {str(name): figures for name, figures in found.items()}


def _branch_rows(weights: Weights, samples: Sequence[Sample]) -> list[protocol.Row]:
    """The means of `branches` over some images."""
    program = programs.jit(
        lambda one, two, *inputs: branches(Weights(weights.settings, one, two), *inputs)
    )
    measure = functools.partial(program, weights.stage1, weights.stage2)
    chosen = pictures.spread(samples, _MEASURED, _MEASURED)
    each = [measure(*protocol.windowed(sample, weights)[1:]) for sample in chosen]
    means = jax.tree.map(lambda *values: float(np.mean(values)), *each)
    return [{"branch": name, **figures} for name, figures in means.items()]


def run(
    detector: Detector, samples: Sequence[Sample], options: protocol.Options
) -> protocol.Result:
    """Nothing is trained or fitted again, so a fall shows reliance on a part, and not its worth."""
    weights = detector.weights
    if weights.stage2 is None:
        raise InputError(f"{weights.name}: has no stage 2, so nothing is guided")
    scored = scoring.score(detector, samples)
    outcomes = {"as trained": scored.final}
    for name, switches in variants(weights.settings.model).items():
        outcomes[name] = scoring.score(Detector(weights.changed(switches)), samples).final
    outcomes["stage 1 alone"] = scored.stage1
    summaries = {name: metrics.summarize(some) for name, some in outcomes.items()}
    rows = [{"model": name, "f1": s["f1"], "auc": s["auc"]} for name, s in summaries.items()]
    sizes = _branch_rows(weights, samples)

    figure = Figure((13, 3.2), layout="constrained")
    plots = [(rows, "model", "f1"), (rows, "model", "auc")]
    plots += [(sizes, "branch", "relative_size"), (sizes, "branch", "neighbours_share")]
    for axes, (table, label, key) in zip(figure.subplots(1, 4), plots, strict=True):
        shown = {row[label]: row[key] for row in table[::-1] if row.get(key) is not None}
        axes.bar_label(axes.barh(list(shown), list(shown.values())), fmt="%.3f")
        axes.set(xlabel=key, xmargin=0.3)
    return protocol.table_and_plot("guidance", detector, rows + sizes, figure)
