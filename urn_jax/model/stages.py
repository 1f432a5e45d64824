"""URN's two networks (Fig. 2). Their shared layers have the same names."""

import functools
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
from flax import traverse_util
from jax.interpreters import partial_eval
from jaxtyping import Array, Float, PRNGKeyArray

from urn_jax.model import guidance, ops
from urn_jax.model.decoder import DecoderBlock, Head
from urn_jax.model.encoder import EncoderUnit
from urn_jax.model.features import FEATURES, Images
from urn_jax.model.graphs import EdgeRule
from urn_jax.model.layers import Dropout, no_dropout
from urn_jax.model.padding import Extent, Map, Plane, Sizes, inside
from urn_jax.model.spec import Architecture
from urn_jax.model.uema import UEMA
from urn_jax.model.uggc import UGGC

Variables = dict[str, Any]
"""A stage's Flax collections: `params` and `batch_stats`."""


def _refine_unit(
    arch: Architecture, k: int, train: bool, x: Map, y: Map, uncertainty: Map, extent: Extent
) -> Map:
    """Stage 2's addition to encoder unit `k`, which made `y` from `x`: ReLU(y + UGGC(x, y_u)).

    The other branches are the ablations of Table 5.
    """
    pool = arch.stride >> k + 1  # Attention in the encoder works on the deepest grid.
    uema = functools.partial(UEMA, pool, train, gated=arch.gates)
    if arch.encoder_module == "uggc":
        edges = "local" if arch.local else "nearest" if arch.knn else "all"
        rule = EdgeRule(arch.directed, arch.weighted)
        switches = arch.neighbours, edges, rule, arch.gates, arch.self_weights
        uggc = UGGC(arch.widths[k], train, *switches, name=f"uggc{k}")
        y = nn.relu(y + uggc(x, uncertainty, extent))
    elif arch.encoder_module == "self_attention":
        y = nn.relu(uema("self_attention", name=f"attention{k}")(y, uncertainty, extent))
    if arch.encoder_uema:
        y = nn.relu(uema(name=f"encoder_uema{k}")(y, uncertainty, extent))
    return y


def _refine_block(
    arch: Architecture, k: int, train: bool, x: Map, uncertainty: Map, extent: Extent
) -> Map:
    """Stage 2's addition to the output `x` of decoder block `k`: a UEMA, after the first few."""
    if k >= len(arch.attention_pools) or arch.decoder_module == "none":
        return x
    uema = UEMA(arch.attention_pools[k], train, arch.decoder_module, arch.gates, name=f"uema{k}")
    return uema(x, uncertainty, extent)


def _encode_and_decode(
    arch: Architecture,
    x: Map,
    sizes: Sizes | None,
    train: bool,
    dropout: Dropout = no_dropout,
    uncertainty: Map | None = None,
) -> Plane:
    """The U-shaped trunk, with UGGC and UEMA where there is an uncertainty map to guide them."""
    extent = Extent.of(sizes, x.shape[1], arch.stride)
    x, skips = x.astype(arch.activation_dtype), []
    for k in range(len(arch.widths)):
        y = EncoderUnit(arch, k, train, name=f"encoder{k}")(x, extent)
        if uncertainty is not None:
            y = _refine_unit(arch, k, train, x, y, uncertainty, extent)
        x = dropout(y, k) if k >= arch.first_dropout else y
        skips.append(x)

    skips.pop()
    block = nn.remat(DecoderBlock) if arch.remat else DecoderBlock
    for k, width in enumerate(arch.decoder_widths):
        skip = skips.pop() if skips else None
        x = block(width, train, dropout, len(arch.widths) + k, name=f"decoder{k}")(x, skip, extent)
        if uncertainty is not None:
            x = _refine_block(arch, k, train, x, uncertainty, extent)
    return Head(doubles=len(arch.decoder_widths) < len(arch.widths), name="head")(x)


class Stage1(nn.Module):
    """The coarse network. It draws no random numbers: the caller passes the dropout to apply."""

    arch: Architecture

    @nn.compact
    def __call__(
        self,
        images: Images,
        sizes: Sizes | None = None,
        *,
        dropout: Dropout = no_dropout,
        train: bool = False,
    ) -> Plane:
        """Pixel logits. `sizes` gives each image's rows and columns if the batch is padded."""
        x = FEATURES[self.arch.features](images, sizes)
        return _encode_and_decode(self.arch, x, sizes, train, dropout)


class Stage2(nn.Module):
    """The refining network, given the coarse mask y_m and the uncertainty y_u."""

    arch: Architecture

    @nn.compact
    def __call__(
        self,
        images: Images,
        coarse: Plane,
        uncertainty: Plane,
        sizes: Sizes | None = None,
        *,
        train: bool = False,
    ) -> Plane:
        """Pixel logits. The trunk's input is a 1×1 convolution of the image with y_m."""
        x = FEATURES[self.arch.features](images, sizes)
        if sizes is not None:
            coarse *= inside(sizes, *coarse.shape[1:])
        channels = x.shape[-1]
        mix = self.param("mix", lambda _: jnp.eye(channels + 1, channels))
        x = ops.pointwise(jnp.concatenate([x, coarse[..., None]], -1), mix)
        y_u = guidance.prepared(self.arch, uncertainty, sizes)
        return _encode_and_decode(self.arch, x, sizes, train, uncertainty=y_u[..., None])


def image_logit(logits: Plane, sizes: Sizes | None) -> Float[Array, " batch"]:
    """The image-level output: each image's largest pixel logit."""
    if sizes is not None:
        logits = jnp.where(inside(sizes, *logits.shape[1:]), logits, -1e9)
    return logits.max((1, 2))


def initialize(stage: Stage1 | Stage2, key: PRNGKeyArray) -> Variables:
    """Random variables for a stage. They fit any input size."""
    plane = jax.ShapeDtypeStruct((1, stage.arch.stride, stage.arch.stride), jnp.float32)
    images = jax.ShapeDtypeStruct((*plane.shape, 3), jnp.uint8)
    maps = (plane, plane) if isinstance(stage, Stage2) else ()
    trace = jax.make_jaxpr(lambda key: stage.lazy_init(key, images, *maps), return_shape=True)
    whole, shapes = trace(key)
    # As one program it would take long to compile, so the few steps that are needed run one by one.
    needed, _ = partial_eval.dce_jaxpr(whole.jaxpr, [True] * len(whole.out_avals), instantiate=True)
    arrays = jax.core.eval_jaxpr(needed, whole.consts, key)
    return dict(jax.tree.unflatten(jax.tree.structure(shapes), arrays))


def inherit(variables: Variables, source: Variables) -> Variables:
    """`variables`, with every array that `source` also has taken from there."""
    ours, theirs = traverse_util.flatten_dict(variables), traverse_util.flatten_dict(source)
    for path in ours.keys() & theirs.keys():
        if ours[path].shape != theirs[path].shape:
            raise ValueError(
                f"{'/'.join(path)} has shape {theirs[path].shape}, not {ours[path].shape}"
            )
        ours[path] = theirs[path]
    return traverse_util.unflatten_dict(ours)
