"""Fig. 6: where a layer of the final stage finds its evidence (Grad-CAM)."""

import functools
from collections.abc import Sequence
from typing import Any

import cv2
import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array
from matplotlib.figure import Figure

from urn_jax.core.errors import InputError
from urn_jax.data.samples import Sample
from urn_jax.detector.detector import Detector
from urn_jax.detector.weights import Weights
from urn_jax.evaluation import pictures, protocol
from urn_jax.model import Stage1, Stage2
from urn_jax.model.features import Images
from urn_jax.model.padding import Map, Plane, Sizes, inside
from urn_jax.runtime import programs
from urn_jax.uncertainty import Network
from urn_jax.uncertainty.network import members


def layers(weights: Weights) -> list[str]:
    names = (weights.stage2 or members(weights.stage1)[0])["params"]
    return sorted(name for name in names if name[-1].isdigit())


def heat(activations: Map, gradients: Map) -> Plane:
    """ReLU(Σ_c α_c A_c), where α_c is the gradient's sum over positions."""
    return nn.relu((activations * gradients.sum((1, 2), keepdims=True)).sum(-1))


def grad_cam(weights: Weights, layer: str, images: Images, sizes: Sizes) -> Plane:
    """A layer's heat map for the sum of the predicted junction's logits, or else the largest."""
    arch, sampling = weights.settings.model, weights.settings.sampling
    if weights.stage2 is None:
        forward = functools.partial(Stage1(arch).apply, members(weights.stage1)[0], images, sizes)
    else:
        key = jax.random.key(weights.settings.seed)
        guidance = sampling.guidance(
            sampling.draw(Network(arch, weights.stage1), images, sizes, key)
        )
        forward = functools.partial(Stage2(arch).apply, weights.stage2, images, *guidance, sizes)

    def target(nudge: Array) -> tuple[Array, Map]:
        seen = []

        def intercept(method: Any, args: Any, kwargs: Any, context: Any) -> Any:
            result = method(*args, **kwargs)
            if context.module.path == (layer,) and context.method_name == "__call__":
                seen.append(result)
                return result + nudge
            return result

        with nn.intercept_methods(intercept):
            logits = jnp.where(inside(sizes, *images.shape[1:3]), jnp.asarray(forward()), -1e9)
        marked = logits >= jnp.minimum(logits.max((1, 2), keepdims=True), 0)
        return (logits * marked).sum(), seen[0]

    shape = jax.eval_shape(target, jnp.zeros((), arch.activation_dtype))[1]
    gradients, activations = jax.grad(target, has_aux=True)(jnp.zeros_like(shape))
    return heat(activations, gradients).astype(jnp.float32)


def run(
    detector: Detector, samples: Sequence[Sample], options: protocol.Options
) -> protocol.Result:
    """Draws heat maps for a few examples, each resized or cut to a window on its junction."""
    weights = detector.weights
    known = layers(weights)
    layer = options.layer or max(name for name in known if name.startswith("decoder"))
    if layer not in known:
        raise InputError(f"no layer is named {layer!r}. This run has: {', '.join(known)}")
    chosen = pictures.spread(samples)
    program = programs.jit(
        lambda one, two, *inputs: grad_cam(Weights(weights.settings, one, two), layer, *inputs)
    )
    figure, rows = Figure((10, 1.3 * len(chosen)), layout="constrained"), []
    for sample, axes in zip(chosen, figure.subplots(len(chosen), 3, squeeze=False), strict=True):
        (image, truth), canvas, sizes = protocol.windowed(sample, weights)
        (cam,) = np.asarray(program(weights.stage1, weights.stage2, canvas, sizes))
        cam = cv2.resize(cam, canvas.shape[2:0:-1])[: len(truth), : truth.shape[1]]
        share = float(cam[truth].sum() / cam.sum()) if cam.any() and truth.any() else None
        rows.append(
            {"image": sample.name, "junction_area": float(truth.mean()), "heat_on_junction": share}
        )
        for ax, picture, colours in zip(
            axes, (image, truth, cam), (None, "gray", "magma"), strict=True
        ):
            ax.imshow(picture, cmap=colours, vmin=0)
            ax.set(xticks=[], yticks=[])
    for ax, title in zip(figure.axes, ("image", "truth", f"Grad-CAM of {layer}"), strict=False):
        ax.set_title(title, fontsize=10)
    return protocol.table_and_plot("gradcam", detector, rows, figure, layer=layer)
