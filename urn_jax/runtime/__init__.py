"""Devices, hosts, compiled programs and their cache, and a process's settings for speed."""

from urn_jax.runtime.tuning import tune_process

__all__ = ["tune_process"]
