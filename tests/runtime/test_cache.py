import os
import socket
import subprocess
import sys

import jax
import numpy as np
import pytest

from urn_jax.runtime import programs

DAMAGE = {
    "cut": lambda data: data[: len(data) // 2],
    "empty": lambda data: b"",
    "zeros": lambda data: bytes(len(data)),
    "one bit": lambda data: data[:-99] + bytes([data[-99] ^ 1]) + data[-98:],
}


@pytest.fixture
def use_cache():
    before = jax.config.values["jax_compilation_cache_dir"]
    jax.jit(lambda: 0)()  # JAX's own entries stay where its first compilation put them.
    yield lambda path: jax.config.update("jax_compilation_cache_dir", str(path))
    jax.config.update("jax_compilation_cache_dir", before)


def traces_to_double():
    """How often a new function is traced, under the name that earlier ones had."""
    traced, x = [], np.arange(3, dtype=np.float32)
    program = programs.remembered(lambda y: traced.append(y) or 2 * y, "double", x)
    np.testing.assert_array_equal(program(x), [0, 2, 4])
    return len(traced)


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_trace_is_made_again_and_replaced(use_cache, tmp_path, damage):
    use_cache(tmp_path)
    assert [traces_to_double(), traces_to_double()] == [1, 0]
    (entry,) = tmp_path.glob("urn-traced-*")
    entry.write_bytes(DAMAGE[damage](entry.read_bytes()))
    assert [traces_to_double(), traces_to_double()] == [1, 0]


def test_a_trace_is_not_used_under_other_settings(use_cache, tmp_path):
    use_cache(tmp_path)
    traces_to_double()
    with jax.threefry_partitionable(False):
        assert traces_to_double() == 1


def test_an_unusable_cache_is_no_error(use_cache, tmp_path):
    (tmp_path / "file").touch()
    use_cache(tmp_path / "file" / "cache")
    assert [traces_to_double(), traces_to_double()] == [1, 1]


JOB = """
import sys, jax, numpy as np
from urn_jax.runtime import cache, hosts, programs, tune_process

tune_process()
if sys.argv[1:]:
    hosts.connect(sys.argv[1], 2, int(sys.argv[2]))
    cache.keep_only_if_shared()
events, x = [], np.arange(3, dtype="f")
jax.monitoring.register_event_listener(lambda event, **_: events.append(event.split("/")[-1]))
assert programs.remembered(lambda y: 2 * y, "double", x)(x).tolist() == [0, 2, 4]
print("hit" if "cache_hits" in events else "compiled")
"""


def run_jobs(*folders):
    """A process for each cache folder. Returns each one's last word, and what else it printed."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"127.0.0.1:{server.getsockname()[1]}"
    jobs = [
        subprocess.Popen(
            [sys.executable, "-c", JOB, *([address, str(i)] if folders[1:] else [])],
            env={**os.environ, "JAX_COMPILATION_CACHE_DIR": str(folder), "JAX_PLATFORMS": "cpu"},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        for i, folder in enumerate(folders)
    ]
    outputs = [job.communicate(timeout=200) for job in jobs]
    assert not any(job.returncode for job in jobs), outputs
    return [(out.split()[-1], errors) for out, errors in outputs]


def test_a_damaged_executable_is_compiled_once_more_in_silence(tmp_path):
    run_jobs(tmp_path)
    (entry,) = tmp_path.glob("*-cache")
    entry.write_bytes(DAMAGE["cut"](entry.read_bytes()))
    assert run_jobs(tmp_path) == [("compiled", "")]
    assert run_jobs(tmp_path)[0][0] == "hit"


@pytest.mark.parametrize(("second", "entries"), [("a", 1), ("b", 0)], ids=["shared", "apart"])
def test_hosts_keep_programs_only_in_a_shared_folder(tmp_path, second, entries):
    run_jobs(tmp_path / "a", tmp_path / second)
    assert len(list(tmp_path.glob("*/*"))) == entries
