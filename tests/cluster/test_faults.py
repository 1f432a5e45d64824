import resource
import shutil
import signal

import pytest
from etils import epath

from tests.helpers import contents, tiny_settings
from urn_jax.core import files
from urn_jax.core.errors import InputError, UrnError
from urn_jax.detector.weights import Weights
from urn_jax.training.checkpoints import Checkpoints
from urn_jax.training.stages import CoarseStage
from urn_jax.training.train import train


@pytest.fixture
def run(finished_run, tmp_path):
    return shutil.copytree(finished_run, tmp_path / "run")


def truncate(checkpoint):
    for path in checkpoint.glob("state/**/d/*"):
        path.write_bytes(path.read_bytes()[:20])


def flip_bits(checkpoint):
    for path in checkpoint.glob("state/**/d/*"):
        data = bytearray(path.read_bytes())
        data[len(data) // 2] ^= 0xFF
        path.write_bytes(data)


def empty_every_file(checkpoint):
    for path in contents(checkpoint):
        path.write_bytes(b"")


@pytest.mark.parametrize(
    "damage", [truncate, flip_bits, empty_every_file, lambda path: shutil.rmtree(path / "state")]
)
def test_a_damaged_checkpoint_falls_back_to_the_one_before(damage, dataset, run, caplog):
    expected = Weights.load(run).digest
    damage(run / "stage2" / "8")
    assert train(tiny_settings(dataset), run).digest == expected
    assert "stage2/8 is damaged" in caplog.text
    assert "using step 6" in caplog.text


def test_with_every_checkpoint_damaged_nothing_starts_over(dataset, run):
    for checkpoint in (run / "stage1").iterdir():
        truncate(checkpoint)
    before = contents(run)
    with pytest.raises(InputError, match="no checkpoint can be read"):
        train(tiny_settings(dataset), run)
    assert contents(run) == before


def test_a_full_disk_harms_no_earlier_checkpoint(run):
    """The kernel refuses to let any file grow past a few bytes, as on a full disk."""
    like = CoarseStage(tiny_settings(), 1).state_shapes()
    before, limits = contents(run / "stage1"), resource.getrlimit(resource.RLIMIT_FSIZE)
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    try:
        with (
            pytest.raises(UrnError, match="cannot write a checkpoint: File too large"),
            Checkpoints(epath.Path(run / "stage1")) as checkpoints,
        ):
            saved = checkpoints.latest(like)
            resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
            checkpoints.save(
                saved._replace(state=saved.state._replace(step=saved.state.step + 1)), 9
            )
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert before.items() <= contents(run / "stage1").items()
    with Checkpoints(epath.Path(run / "stage1")) as checkpoints:
        assert checkpoints.latest(like).state.step == 12


def test_a_second_job_is_refused(dataset, run):
    with files.locked(epath.Path(run)), pytest.raises(InputError, match="another job"):
        train(tiny_settings(dataset), run)
