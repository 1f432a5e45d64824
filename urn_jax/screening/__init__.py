"""From a manuscript's panels to findings: evidence for an expert, never a verdict."""
