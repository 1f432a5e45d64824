"""What a run takes from elsewhere: the weights that it starts from, and other runs' stage 1s."""

from etils import epath

from urn_jax.config import Settings, record
from urn_jax.core import files
from urn_jax.core.errors import InputError
from urn_jax.detector.weights import FILE_NAME, Weights
from urn_jax.model import Variables
from urn_jax.runtime import hosts
from urn_jax.training import workdir as workdirs
from urn_jax.training.checkpoints import Checkpoints
from urn_jax.training.stages import CoarseStage

START = "start.safetensors"


def start_of(settings: Settings, workdir: epath.Path) -> Weights | None:
    """The weights that `init_from` named when the run began, of which the run keeps a copy.

    A stage 2 fits only the stage 1 beside it, so both stages must start from the same weights,
    whatever has become of their source since.
    """
    if not settings.init_from:
        return None
    began_in, source = workdir if workdirs.begun(workdir) else None, settings.init_from
    if not began_in and settings.stage2.stage1_from:
        other = lender(settings.stage2.stage1_from)
        began_in = other if record.read(other).values["init_from"] == source else None
    if began_in and not (began_in / START).exists():
        _check_unchanged(source, began_in)
    elif began_in:
        source = str(began_in / START)
    weights = Weights.load(None if source == "shipped" else source)
    settings.check_trunk(source, weights.settings)
    if weights.stage2 and not (settings.stage2.skipped or settings.stage2.fresh):
        _check_branches(settings, source, weights.settings)
    if source != str(workdir / START):
        files.write_bytes(workdir / START, weights.to_bytes())
    return weights


def _check_branches(settings: Settings, source: str, theirs: Settings) -> None:
    """Under another of these switches, a trained branch would load, and compute something else."""
    for key in ("gates", "self_weights"):
        if (value := getattr(theirs.model, key)) != getattr(settings.model, key):
            raise InputError(
                f"{source}: its stage 2 was trained with model.{key}={value}. To go on from it, "
                f"give --config.model.{key}={value}"
            )


def _check_unchanged(source: str, workdir: epath.Path) -> None:
    """For a run without a copy, as of format 1: its source must be older than the run itself.

    The shipped weights never are, since they change with the release.
    """
    path = epath.Path(source)
    path = path / FILE_NAME if path.is_dir() else path
    if source != "shipped" and path.exists() and path.stat().mtime <= workdirs.began_at(workdir):
        return
    raise InputError(
        f"{workdir}: began from init_from={source}, which is gone or may have changed since. To go "
        f"on, copy the weights that it began from to {workdir / START}. Or finish its stage 1 with "
        "--config.stage2.steps=0, and train stage 2 in another --workdir with --config.init_from= "
        f"--config.stage2.stage1_from={workdir}"
    )


def lender(path: str) -> epath.Path:
    """The work directory that `stage2.stage1_from` names, by its own path or by `RUN/stage1`."""
    folder = epath.Path(path)
    return folder if record.exists(folder) or folder.name != "stage1" else folder.parent


def borrowed_stage1(settings: Settings, path: str) -> Variables:
    """The result of another run's stage 1, on every process."""

    def read() -> Variables:
        workdir = lender(path)
        stored = record.read(workdir)
        stage = CoarseStage(Settings.of(stored.values), stored.training_images)
        settings.check_trunk(str(workdir), stage.settings)
        if (workdir / stage.name).is_dir():
            with Checkpoints(workdir / stage.name, read_only=True) as checkpoints:
                saved = checkpoints.latest(stage.state_shapes())
                if saved and saved.state.step >= stage.recipe.steps:
                    return checkpoints.selected(saved.state, stage.settings.select).result
        raise InputError(f"{workdir}: its stage 1 has not finished")

    return hosts.from_leader(CoarseStage(settings, 1).state_shapes().variables, read)
