"""Every setting: its type, its default, the values that it may take, and what keeps it.

The defaults are the paper's, and `docs/configuration.md` explains each key. A stored run or weights
file that lacks a key gets its default, so a new key's default must change nothing for them.
"""

import dataclasses
import difflib
import functools
import operator
from collections.abc import Mapping
from typing import Annotated, Any

from ml_collections import ConfigDict

from urn_jax.config import keys
from urn_jax.config.keys import Mark, Only, Rule, Section, one_of
from urn_jax.core import files
from urn_jax.core.errors import InputError
from urn_jax.model import Architecture
from urn_jax.uncertainty import Sampling
from urn_jax.uncertainty.sampling import stored_name

DATA_SETS = ("folder", "drawn", "scisp_c", "scisp_h", "biofors", "rsiid")

_POSITIVE = Rule(lambda x: x > 0, "positive")
_COUNT = Rule(lambda n: n >= 1, "1 or more")
_NOT_NEGATIVE = Rule(lambda x: x >= 0, "0 or more")
_SHARE = Rule(lambda x: 0 <= x <= 1, "from 0 to 1")
_SHAPES = Rule(
    lambda shapes: bool(shapes) and min(map(min, shapes)) > 0, "one or more (height, width) pairs"
)
_REDUCTIONS = Rule(lambda by: bool(by) and min(by) >= 1, "one or more factors of 1 or more")
# Each stage shuffles with 2 × seed + its number, which must fit in 32 bits.
_SEED = Rule(lambda n: 0 <= n < 2**31 - 1, f"from 0 to {2**31 - 2}")
_NAMED_ROOTS = Rule(
    lambda entries: all(entry.partition(":")[0] in DATA_SETS and ":" in entry for entry in entries),
    f"NAME:ROOT pairs, each NAME one of {', '.join(DATA_SETS)}",
)

Shapes = tuple[tuple[int, int], ...]


@dataclasses.dataclass(frozen=True)
class LossWeights(Section):
    """The paper's γ_b, γ_d and γ_c, and the weight of spliced pixels in the cross-entropy.

    `mining` is not in the paper. It weighs the pristine images that would be false alarms.
    """

    bce: Annotated[float, _NOT_NEGATIVE] = 0.7
    dice: Annotated[float, _NOT_NEGATIVE] = 0.3
    image: Annotated[float, _NOT_NEGATIVE] = 0.35
    positive: Annotated[float, _POSITIVE] = 8.0
    mining: Annotated[float, _NOT_NEGATIVE] = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        if not (self.bce or self.dice or self.image):
            raise ValueError("bce, dice and image are all 0, so nothing would be learned")


@dataclasses.dataclass(frozen=True)
class StageSettings(Section):
    """How a stage is trained.

    Attributes:
        steps: Its length. None leaves that to `epochs`.
        optimizer: "adam", or "muon", with which a small network learns in fewer steps.
        warmup: Share of the steps over which the learning rate rises from zero.
        decay: Share of the steps, at the end, over which it falls to zero.
        weight_decay: Decoupled, on matrices and kernels only.
        clip_norm: Largest global norm of the gradient. Zero turns clipping off.
        average: Decay of a moving average of the weights, which then is the stage's result.
            Zero turns it off.
        crops: Shapes of the training windows at native resolution, taken in turn by step.
    """

    epochs: Annotated[int, _NOT_NEGATIVE, Mark.FREE] = 200
    steps: Annotated[int | None, _NOT_NEGATIVE, Mark.FREE] = None
    optimizer: Annotated[str, one_of("adam", "muon")] = "adam"
    learning_rate: Annotated[float, _POSITIVE] = 1e-4
    warmup: Annotated[float, _SHARE] = 0.0
    decay: Annotated[float, _SHARE] = 0.0
    weight_decay: Annotated[float, _NOT_NEGATIVE] = 0.0
    clip_norm: Annotated[float, _NOT_NEGATIVE] = 0.0
    average: Annotated[float, _SHARE] = 0.0
    loss: LossWeights = LossWeights()
    crops: Annotated[Shapes, _SHAPES] = ((64, 128),)

    @property
    def skipped(self) -> bool:
        return (self.epochs if self.steps is None else self.steps) == 0


@dataclasses.dataclass(frozen=True)
class Stage2Settings(StageSettings):
    """Stage 2 may be built on the stage 1 of other work directories.

    If `fresh`, it starts from `imagenet_weights` or from random weights, not from a trained stage.
    """

    fresh: bool = False
    stage1_from: Annotated[str, Mark.PATH, Mark.STAGE1] = ""
    ensemble: Annotated[tuple[str, ...], Mark.PATH, Mark.STAGE1] = ()


@dataclasses.dataclass(frozen=True)
class DataSettings(Section):
    name: Annotated[str, one_of(*DATA_SETS)] = "folder"
    root: Annotated[str, Mark.PATH] = ""
    train_on: Annotated[tuple[str, ...], _NAMED_ROOTS] = ()
    biofors_root: Annotated[str, Mark.PATH] = ""
    resize: Annotated[int, _NOT_NEGATIVE, Mark.WEIGHTS] = 256
    validation: Annotated[float, _SHARE] = 0.1
    validation_groups: tuple[str, ...] = ()
    quarter_turns: Annotated[float, _SHARE] = 0.5
    degrade: Annotated[float, _SHARE] = 0.1
    uses: Annotated[int, _COUNT] = 1
    workers: Annotated[int | None, _NOT_NEGATIVE, Mark.NEUTRAL] = None

    def training_sets(self) -> list["DataSettings"]:
        """The settings of each data set that `train_on` names."""
        pairs = (entry.partition(":") for entry in self.train_on)
        return [dataclasses.replace(self, name=name, root=root) for name, _, root in pairs]


@dataclasses.dataclass(frozen=True)
class ForgeSettings(Section):
    share: Annotated[float, _SHARE] = 0.0
    panels: Annotated[tuple[str, ...], Mark.PATH] = ()
    microscopy: Annotated[tuple[str, ...], Mark.PATH] = ()
    drawn: Annotated[float, _SHARE] = 0.15
    validation: Annotated[int, _NOT_NEGATIVE] = 0


@dataclasses.dataclass(frozen=True)
class ViewSettings(Section):
    """How an image is shown to the network. By default it is shown once, as it is.

    Attributes:
        reductions: The factors by which it is scaled down, one view for each.
        upright: Turn it by a quarter if its bands run down rather than across.
        trim: Leave out a margin of pure white or black.
        fade: Blend overlapping tiles, rather than cut from one to the next.
    """

    reductions: Annotated[tuple[float, ...], _REDUCTIONS] = (1.0,)
    upright: bool = False
    trim: bool = False
    fade: bool = False


@dataclasses.dataclass(frozen=True)
class Settings(Section):
    """All settings of a run. Frozen and hashable."""

    seed: Annotated[int, _SEED, Mark.WEIGHTS] = 0
    batch_size: Annotated[int, _COUNT] = 8
    model: Annotated[
        Architecture,
        Mark.WEIGHTS,
        Only(Mark.TRUNK, "features stem_kernel bottleneck widths depths line_context"),
        Only(Mark.TRUNK, "decoder_widths"),
        Only(Mark.NEUTRAL, "remat"),
    ] = Architecture()
    sampling: Annotated[Sampling, Mark.WEIGHTS, Only(Mark.NEUTRAL, "chunk")] = Sampling()
    imagenet_weights: str = "timm/resnet50.tv_in1k"
    init_from: str = ""
    stage1: StageSettings = StageSettings()
    stage2: Annotated[Stage2Settings, Mark.STAGE2] = Stage2Settings()
    select: Annotated[str, one_of("last", "best"), Mark.FREE] = "last"
    fit_masks: Annotated[bool, Mark.FREE] = False
    data: DataSettings = DataSettings()
    forge: ForgeSettings = ForgeSettings()
    views: Annotated[ViewSettings, Mark.WEIGHTS, Mark.FREE] = ViewSettings()
    canvases: Annotated[Shapes, _SHAPES, Mark.WEIGHTS, Mark.FREE] = (
        (64, 256),
        (64, 640),
        (128, 512),
        (256, 320),
        (384, 512),
    )
    checkpoint_every: Annotated[int, _COUNT, Mark.NEUTRAL] = 500
    keep_checkpoints: Annotated[int, _COUNT, Mark.FREE] = 2
    validate_every: Annotated[int, _COUNT, Mark.FREE] = 500
    log_every: Annotated[int, _COUNT, Mark.NEUTRAL] = 20
    profile: Annotated[bool, Mark.NEUTRAL] = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.stage1.skipped:
            length = "epochs" if self.stage1.steps is None else "steps"
            raise ValueError(f"stage1.{length} must be 1 or more, not 0")
        if self.data.resize % self.model.stride:
            raise ValueError(
                f"data.resize must be 0 or a multiple of {self.model.stride}, "
                f"not {self.data.resize}"
            )
        self._check_shapes("canvases", self.canvases)

    @classmethod
    def of(cls, config: Mapping[str, Any] | ConfigDict) -> "Settings":
        """From a config, or from some of its keys, nested or dotted. Raises an `InputError`."""
        return keys.build(cls, typed(config))

    def stage(self, number: int) -> StageSettings:
        return (self.stage1, self.stage2)[number - 1]

    def changed(self, values: Mapping[str, Any]) -> "Settings":
        """A copy with other values for some dotted keys."""
        return Settings.of({**self.values(), **values})

    def values(self, mark: Mark | None = None) -> dict[str, Any]:
        """By dotted key: all settings, or those that have a mark."""
        return {
            name: operator.attrgetter(name)(self)
            for name, key in KEYS.items()
            if mark is None or mark in key.marks
        }

    def stored(self, mark: Mark | None = None) -> dict[str, Any]:
        """As `values`, with a user's own functions replaced by their names."""
        values = self.values(mark).items()
        return {name: stored_name(value) if callable(value) else value for name, value in values}

    def with_functions(self, source: "Settings") -> "Settings":
        """Undoes `stored`, for the functions that `source` has under those names."""
        ours, functions = self.stored(), source.values().items()
        return self.changed(
            {k: f for k, f in functions if callable(f) and stored_name(f) == ours[k]}
        )

    def with_absolute_paths(self) -> "Settings":
        """A copy that means the same from any current directory."""

        def absolute(value: Any) -> Any:
            if isinstance(value, tuple):
                return tuple(map(absolute, value))
            return value and files.absolute(value)

        paths = {name: absolute(value) for name, value in self.values(Mark.PATH).items()}
        others = [f"{data.name}:{absolute(data.root)}" for data in self.data.training_sets()]
        return self.changed({**paths, "data.train_on": others})

    def check_trunk(self, source: str, theirs: "Settings") -> None:
        """Raises an `InputError` unless the stage 1 of `source` fits this network."""
        ours = self.values(Mark.TRUNK)
        if names := [
            name for name, value in theirs.values(Mark.TRUNK).items() if value != ours[name]
        ]:
            raise InputError(f"{source}: its network differs in {', '.join(names)}")

    def check_trainable(self) -> None:
        """Raises an `InputError` for settings that can predict, but that no run may begin with."""
        sampling, others = self.sampling, len(self.stage2.ensemble)
        sampling.check_varies(self.model.dropout_rate)
        if sampling.sampler == "ensemble" and sampling.samples != 1 + others:
            raise InputError("config: sampling.samples must count this run and stage2.ensemble")
        if others and sampling.sampler != "ensemble" and not callable(sampling.sampler):
            raise InputError("config: stage2.ensemble needs sampling.sampler=ensemble")
        if self.data.validation == 1:
            raise InputError(
                "config: data.validation must be below 1, or nothing is left to train on"
            )
        for number in (1, 2):
            self._check_shapes(f"config: stage{number}.crops", self.stage(number).crops)

    def _check_shapes(self, name: str, shapes: Shapes) -> None:
        stride = self.model.stride
        if any(side % stride for shape in shapes for side in shape):
            raise InputError(f"{name} must be in multiples of {stride}, not {shapes}")


KEYS = keys.keys_of(Settings)


def key_named(name: str) -> keys.Key:
    if name not in KEYS:
        close = difflib.get_close_matches(name, KEYS, 1)
        hint = f" Did you mean {close[0]}?" if close else ""
        raise InputError(f"config: unknown key {name}.{hint}")
    return KEYS[name]


def typed(config: Mapping[str, Any] | ConfigDict) -> dict[str, Any]:
    """Every key's value by dotted name: the config's, as the key's type, or else the default."""
    values = dict(_default_values())
    for name, value in keys.flatten(config).items():
        try:
            values[name] = keys.converted(value, key_named(name).kind)
        except TypeError as error:
            raise InputError(f"config: {name} cannot be {value!r}: {error}") from error
    return values


@functools.cache
def _default_values() -> dict[str, Any]:
    return Settings().values()
