"""How long work shows how far it has come."""

from collections.abc import Callable, Iterable
from typing import Any

Progress = Callable[[Iterable[Any], int], Iterable[Any]]
"""Passes some items on, given how many there are, and shows how far they have come."""
