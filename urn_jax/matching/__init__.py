"""Finds the pixels that two pictures share."""
