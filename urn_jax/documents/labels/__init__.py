"""Calls each picture by the name that its paper gives it, and by none where that is in doubt."""
