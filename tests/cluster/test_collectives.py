import ast
import re
import subprocess
import sys

from tests.helpers import ROOT, TINY_CONFIG


def test_devices_exchange_sums_and_never_activations():
    """With 101 images for each device, any array that has a batch axis would show it."""
    words = [
        "-m",
        "benchmarks.collectives",
        "--devices=2",
        "--images=101",
        f"--config={TINY_CONFIG}",
    ]
    output = subprocess.check_output([sys.executable, *words], cwd=ROOT, text=True)
    stages = re.findall(r"Stage \d: (\{.*\}).*\n.*largest array: (.*)", output)
    assert [list(ast.literal_eval(kinds)) for kinds, _ in stages] == [["all-reduce"]] * 2
    assert all(side % 101 for _, shape in stages for side in ast.literal_eval(shape))
