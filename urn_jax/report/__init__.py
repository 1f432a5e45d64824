"""Findings as files: `results.json`, a CSV, masks, and one HTML page that stands alone."""
