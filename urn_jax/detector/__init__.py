"""Runs trained weights on images of any size, and turns their logits into a calibrated score."""
