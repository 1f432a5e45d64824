"""Losses, pure steps, and the loop that runs them."""
