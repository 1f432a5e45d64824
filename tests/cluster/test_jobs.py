"""Real processes, on simulated devices and on loopback."""

import functools
import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys

import pytest
from flax import traverse_util

from tests.cluster.bucket import Bucket
from tests.helpers import ROOT, TINY_CONFIG, assert_trees_close, logged, tiny_settings
from urn_jax.detector.weights import Weights
from urn_jax.training.train import train


@pytest.fixture
def start(dataset, tmp_path):
    started = []

    def job(*arguments, stop=("SIGKILL", "never"), devices=1, environment=()):
        command = [sys.executable, ROOT / "tests/cluster/job.py", *stop, f"--config={TINY_CONFIG}"]
        command += [f"--config.data.root={dataset}", f"--workdir={tmp_path}", *arguments]
        environment = {
            **os.environ,
            **dict(environment),
            "JAX_PLATFORMS": "cpu",
            "JAX_NUM_CPU_DEVICES": str(devices),
        }
        started.append(
            subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True)
        )
        return started[-1]

    yield job
    for process in started:
        process.kill()


def ended(process, status):
    errors = process.communicate(timeout=400)[1]
    assert process.returncode == status, errors
    return errors


def pair(start, *arguments, **second):
    with socket.create_server(("127.0.0.1", 0)) as server:
        flags = f"--coordinator=127.0.0.1:{server.getsockname()[1]}", "--processes=2", *arguments
    return start(*flags, "--process=0"), start(*flags, "--process=1", **second)


def parameters(run):
    """But for a bias that its norm cancels: Adam magnifies the rounding in its gradient."""
    weights = Weights.load(run)
    arrays = traverse_util.flatten_dict({"1": weights.stage1, "2": weights.stage2})
    return {path: array for path, array in arrays.items() if path[-1] != "shortcut_bias"}


def assert_same_training(got, expected):
    for stage in (1, 2):
        for tag in ("train/loss", "train/gradient_norm"):
            assert logged(got, stage, tag) == pytest.approx(logged(expected, stage, tag), rel=2e-3)
    assert_trees_close(parameters(got), parameters(expected), 1e-3)
    ours, theirs = (json.loads((run / "metrics.json").read_text()) for run in (got, expected))
    for key in ("spliced", "pristine", "f1", "auc"):
        assert ours[key] == pytest.approx(theirs[key], abs=0.01)


def test_four_devices_train_as_one_does(start, finished_run, tmp_path):
    assert "Try 4 or 8" in ended(start("--config.batch_size=6", devices=4), 2)
    ended(start(devices=4), 0)
    assert_same_training(tmp_path, finished_run)


def test_two_processes_train_as_one_does(start, finished_run, tmp_path):
    for process in pair(start):
        ended(process, 0)
    assert_same_training(tmp_path, finished_run)


def test_two_resumed_processes_stop_together_and_one_finishes(
    start, dataset, finished_run, tmp_path
):
    """Were the steps that the leader saves counted too, they would stop 10 steps late, or never."""
    shutil.copytree(finished_run / "stage1/10", tmp_path / "stage1/10")
    shutil.copy(finished_run / "config.json", tmp_path)
    longer = "--config.stage1.steps=40", "--config.checkpoint_every=1"
    stops = {
        re.search(r"step (\d+). The same command resumes", ended(process, 143))[1]
        for process in pair(start, *longer, stop=("SIGTERM", "1:13"))
    }
    assert len(stops) == 1
    assert int(stop := stops.pop()) in range(13, 20)
    train(tiny_settings(dataset, stage1__steps=40, stage2__steps=0), tmp_path)
    assert list(logged(tmp_path, 1, "train/loss")) == list(range(11, 41))
    assert (tmp_path / "stage1/40").is_dir(), f"it went on from step {stop}"


def test_a_dead_peer_ends_the_job(start):
    survivor, victim = pair(start, stop=("SIGKILL", "1:3"))
    ended(victim, -signal.SIGKILL)
    survivor.communicate(timeout=120)
    assert survivor.returncode not in (0, 143)


def test_kills_and_a_full_disk_change_no_bit(start, dataset, finished_run, tmp_path):
    ended(start(stop=("SIGKILL", "1:5")), -signal.SIGKILL)
    ended(start(stop=("SIGKILL", "save:8")), -signal.SIGKILL)
    assert list((tmp_path / "stage1").glob("8*tmp*")), "the kill was meant to interrupt a save"
    with_workers = start("--config.data.workers=2", stop=("SIGTERM", "2:1"))
    assert "stage 2, step 1." in ended(with_workers, 143)
    assert (tmp_path / "stage2" / "1").is_dir()
    errors = ended(start(stop=("FULL", "2:3")), 1)
    assert re.search(r"urn: .*stage2.*File too large", errors)
    assert "Traceback" not in errors
    assert train(tiny_settings(dataset), tmp_path).digest == Weights.load(finished_run).digest
    assert (tmp_path / "metrics.json").read_text() == (finished_run / "metrics.json").read_text()


def test_a_run_in_a_bucket_is_killed_and_resumed(start, finished_run, tmp_path):
    with Bucket() as bucket:
        job = functools.partial(start, "--workdir=gs://bucket/run", environment=bucket.environment)
        ended(job(stop=("SIGKILL", "2:7")), -signal.SIGKILL)
        # As if the kill had come during the last save, which a bucket cannot hide by renaming.
        bucket.objects.pop(max(n for n in bucket.objects if re.search(r"2/\d+/commit_", n)))
        ended(job(), 0)
        bucket.shutdown()
    stored = {name.removeprefix("run/"): data for name, (_, data) in bucket.objects.items()}
    weights = Weights.from_bytes(stored["weights.safetensors"])
    assert weights.digest == Weights.load(finished_run).digest
    assert stored["metrics.json"] == (finished_run / "metrics.json").read_bytes()
    logs = [name.split("/")[1] for name in stored if name.startswith("logs/")]
    assert logs == ["stage1", "stage2", "stage2"], "stage 1 was not trained again"
    assert not list(tmp_path.iterdir())
