import re
import subprocess
import sys

from tests.helpers import ROOT, TINY_CONFIG


def test_devices_exchange_sums_and_never_activations():
    """What they send does not grow with the batch."""

    def traffic(images):
        words = f"-m benchmarks.collectives --devices=2 --images={images}".split()
        command = [sys.executable, *words, f"--config={TINY_CONFIG}"]
        output = subprocess.check_output(command, cwd=ROOT, text=True)
        return re.findall(r"Stage \d: \{(.*?)\}.*\n.*largest array: (.*)", output)

    small, large = traffic(2), traffic(5)
    assert small == large
    assert [re.findall(r"[a-z-]+", kinds) for kinds, _ in small] == [["all-reduce"]] * 2
