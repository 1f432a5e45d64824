"""Does ahead of time what a forward pass would otherwise work out from the weights alone."""

from collections.abc import Mapping
from typing import Any

from urn_jax.model import ops

MERGED = "merged"
"""An optional Flax collection. It is never stored."""


def with_merged_kernels(variables: Mapping[str, Any]) -> dict[str, Any]:
    """The variables of a stage or an ensemble, plus each decoder block's merged kernels.

    Only for weights that no longer change: no gradient reaches them through the merged kernels.
    """
    if "params" not in variables:
        return {name: with_merged_kernels(member) for name, member in variables.items()}
    merged = {
        name: {k: ops.merge_upsampling(block["upsample"], block[k]) for k in ("conv1", "shortcut")}
        for name, block in variables["params"].items()
        if name.startswith("decoder")
    }
    return {**variables, MERGED: merged}
