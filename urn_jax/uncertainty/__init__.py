"""Sampling stage 1, and measuring how its samples disagree. Pure functions only."""

from urn_jax.uncertainty.measures import MEASURES
from urn_jax.uncertainty.sampling import Sampling, mc_dropout

__all__ = ["MEASURES", "Sampling", "mc_dropout"]
