"""Finds the originals that an image was made from. Equations are those of Pham et al. (2019)."""
