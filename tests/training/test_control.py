"""A quick form of the positive control: each module can learn to act on y_u."""

import dataclasses

import pytest

from benchmarks import control


@pytest.mark.parametrize("module", ["UGGC", "UEMA"])
def test_a_module_learns_what_only_the_uncertainty_can_tell(module):
    arch = dataclasses.replace(control.NETWORK, **control.MODULES[module])
    variables = control.trained(arch, steps=200, seed=0)
    assert control.accuracy(arch, variables, "given") > 0.9
    assert control.accuracy(arch, variables, "shuffled") < 0.6
