"""The checks, one to a file. Each kind of finding has a template in `report/templates/findings`."""

from urn_jax.screening.check import Check
from urn_jax.screening.checks.covered import CoveredCheck
from urn_jax.screening.checks.pieces import PiecesCheck
from urn_jax.screening.checks.reuse import ReuseCheck
from urn_jax.screening.checks.splice import SpliceCheck

CHECKS: tuple[type[Check], ...] = (SpliceCheck, PiecesCheck, CoveredCheck, ReuseCheck)
