"""What a run takes from elsewhere: the weights that it starts from, and other runs' stage 1s."""

from etils import epath

from urn_jax.config import Settings, record
from urn_jax.core.errors import InputError
from urn_jax.detector.weights import Weights
from urn_jax.model import Variables
from urn_jax.runtime import hosts
from urn_jax.training.checkpoints import Checkpoints
from urn_jax.training.stages import CoarseStage


def start_of(settings: Settings) -> Weights | None:
    if not settings.init_from:
        return None
    weights = Weights.load(None if settings.init_from == "shipped" else settings.init_from)
    settings.check_trunk(settings.init_from, weights.settings)
    return weights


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
