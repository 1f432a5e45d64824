import logging
import os
import tempfile

# Set before JAX is imported, and inherited by the commands that tests start. The tests' networks
# are tiny, so compiling them is nearly all of the cost.
os.environ["XLA_FLAGS"] = "--xla_backend_optimization_level=0"
os.environ["XLA_FLAGS"] += " --xla_gpu_autotune_level=0 --xla_gpu_enable_triton_gemm=false"
os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"  # Several processes may share one GPU.
os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", tempfile.mkdtemp(prefix="urn-jax-tests-"))
os.environ["JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"] = "0"
os.environ["JAX_DEFAULT_MATMUL_PRECISION"] = "highest"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"

import hypothesis
import numpy as np
import pytest

from urn_jax import runtime

runtime.tune_process()  # As the commands do, whose results tests compare with their own.

hypothesis.settings.register_profile(
    "quick", max_examples=25, deadline=None, derandomize=True, database=None
)
hypothesis.settings.load_profile("quick")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def dataset(tmp_path_factory):
    """A list-file data set of 14 training and 6 test images."""
    from urn_jax.cli import main

    root = tmp_path_factory.mktemp("data") / "drawn blots"
    assert main(["forge", "--out", str(root), "--count", "20"]) == 0
    return root


@pytest.fixture(scope="session")
def finished_run(dataset, tmp_path_factory):
    """The work directory of the tiny config, trained undisturbed. Tests copy it to change it."""
    from tests.helpers import tiny_settings
    from urn_jax.training.train import train

    workdir = tmp_path_factory.mktemp("run")
    train(tiny_settings(dataset), workdir)
    return workdir


@pytest.fixture(autouse=True)
def _logs_reach_pytest():
    """The command line takes the package's logger for itself."""
    logger = logging.getLogger("urn_jax")
    logger.handlers, logger.propagate = [], True
