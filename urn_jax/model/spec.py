"""The shapes and switches of the networks. The defaults are the paper's, but for `gates`."""

import dataclasses

import jax

_IN_ENCODER = ("uggc", "self_attention", "none")
_IN_DECODER = ("uema", "self_attention", "cross_attention", "depthwise", "none")
_UNCERTAINTIES = ("given", "zeroed", "shuffled")
_DTYPES = ("float32", "bfloat16", "auto")


@dataclasses.dataclass(frozen=True)
class Architecture:
    """Shapes and switches of both stages. Hashable, so it can be a static argument of `jit`.

    Attributes:
        features: "rgb" for ImageNet-normalised colour, "high_pass" for luminance and its
            compressed derivatives.
        stem_kernel: Side of the first, stride-2 convolution.
        bottleneck: ResNet-50's blocks if true, else ResNet-18's.
        widths: Output channels of each encoder unit. Each unit halves the resolution.
        depths: Residual blocks in each unit. Those of the first unit follow the stem.
        line_context: Give each encoder unit the means of its rows and columns.
        decoder_widths: Output channels of each decoder block. With one fewer than `widths`,
            the logits are predicted at half resolution, four to a position.
        dropout_rate: Share of stage 1's activations that are dropped.
        first_dropout: The first encoder unit that dropout follows. All before it is shared
            between samples.
        neighbours: Adjacent patches in UGGC's graph, 4 or 8.
        attention_pools: For each of the first decoder blocks, the pooling of its UEMA.
        gates: Scale each of stage 2's new branches by a learned gate that starts at zero. The
            paper has none, and its configs turn them off.
        self_weights: In UGGC, a node's own features and its neighbours' get separate weights, and
            each layer ends in a norm, as in the authors' code.
        own_range: Stretch each image's y_u to run from 0 to 1.
        uncertainty: What stage 2 sees of y_u. "zeroed" and "shuffled" are controls.
        encoder_module: Beside each of stage 2's encoder units. This and the next six switches are
            the ablations of Table 5.
        local: Join adjacent patches only, rather than all pairs.
        knn: Where not `local`, join each patch to those nearest to it by features.
        directed: Keep only edges from a confident patch to an uncertain one.
        weighted: By the difference in uncertainty, rather than by 1.
        decoder_module: After stage 2's decoder blocks.
        encoder_uema: Put a UEMA after each encoder unit too.
        dtype: Type of activations. "auto" is bfloat16 on an accelerator and float32 on a CPU.
            Parameters and statistics are always float32.
        remat: Recompute each block's activations in the backward pass, to save memory.
            None leaves it to training, which does so on a CPU only.
    """

    features: str = "rgb"
    stem_kernel: int = 7
    bottleneck: bool = True
    widths: tuple[int, ...] = (64, 256, 512, 1024)
    depths: tuple[int, ...] = (0, 3, 4, 6)
    line_context: bool = False
    decoder_widths: tuple[int, ...] = (256, 128, 64, 16)
    dropout_rate: float = 0.5
    first_dropout: int = 0
    neighbours: int = 4
    attention_pools: tuple[int, ...] = (1, 1, 2)
    gates: bool = True
    self_weights: bool = False
    own_range: bool = False
    uncertainty: str = "given"
    encoder_module: str = "uggc"
    local: bool = True
    knn: bool = False
    directed: bool = True
    weighted: bool = True
    decoder_module: str = "uema"
    encoder_uema: bool = False
    dtype: str = "float32"
    remat: bool | None = None

    def __post_init__(self) -> None:
        units = len(self.widths)
        rules = {
            "features must be 'rgb' or 'high_pass'": self.features in ("rgb", "high_pass"),
            "stem_kernel must be odd and positive": self.stem_kernel > 0 and self.stem_kernel % 2,
            "widths must list two or more units, each of 4 or more": (
                units >= 2 and min(self.widths) >= 4
            ),
            "depths must have an entry for each width": len(self.depths) == units,
            "depths must be positive after the first": min(self.depths[1:], default=0) >= 1,
            "depths must not be negative": min(self.depths, default=0) >= 0,
            "decoder_widths must be positive": min(self.decoder_widths, default=1) >= 1,
            "decoder_widths must be as many as widths, or one fewer": (
                units - len(self.decoder_widths) in (0, 1)
            ),
            "dropout_rate must be in [0, 1)": 0 <= self.dropout_rate < 1,
            "first_dropout must not be negative": self.first_dropout >= 0,
            "neighbours must be 4 or 8": self.neighbours in (4, 8),
            "attention_pools must be powers of two, at most 2, 4, 8, … for the decoder's blocks": (
                len(self.attention_pools) <= len(self.decoder_widths)
                and all(p > 0 and (2 << k) % p == 0 for k, p in enumerate(self.attention_pools))
            ),
            f"encoder_module must be one of {_IN_ENCODER}": self.encoder_module in _IN_ENCODER,
            f"decoder_module must be one of {_IN_DECODER}": self.decoder_module in _IN_DECODER,
            "knn needs local=False": not (self.knn and self.local),
            f"uncertainty must be one of {_UNCERTAINTIES}": self.uncertainty in _UNCERTAINTIES,
            f"dtype must be one of {_DTYPES}": self.dtype in _DTYPES,
        }
        for rule, holds in rules.items():
            if not holds:
                raise ValueError(rule)

    @property
    def activation_dtype(self) -> str:
        """`dtype`, with "auto" resolved for JAX's default back end."""
        if self.dtype != "auto":
            return self.dtype
        return "float32" if jax.default_backend() == "cpu" else "bfloat16"

    @property
    def stride(self) -> int:
        """Pixels to a position of the deepest map. Input sides are multiples of it."""
        return 1 << len(self.widths)
