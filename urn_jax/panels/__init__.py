"""Finds the panels in a figure, and the kind of each."""
