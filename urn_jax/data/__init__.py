"""Data sets, the splice forge, and the Grain pipeline that batches them."""
