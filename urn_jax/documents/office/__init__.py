"""Reads Word and PowerPoint files, from their XML."""
