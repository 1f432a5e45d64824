"""Turns pristine panels into an endless set of spliced and pristine examples."""

from urn_jax.data.forge.forge import Forge, ForgedSample, Forgery
from urn_jax.data.forge.library import Library

__all__ = ["Forge", "ForgedSample", "Forgery", "Library"]
