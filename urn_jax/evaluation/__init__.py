"""Metrics, protocols and their pictures."""
