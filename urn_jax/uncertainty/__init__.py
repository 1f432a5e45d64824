"""Sampling stage 1, and measuring how its samples disagree. Pure functions only."""

from urn_jax.uncertainty.measures import MEASURES
from urn_jax.uncertainty.network import Network
from urn_jax.uncertainty.samplers import SAMPLERS
from urn_jax.uncertainty.sampling import Sampling

__all__ = ["MEASURES", "SAMPLERS", "Network", "Sampling"]
