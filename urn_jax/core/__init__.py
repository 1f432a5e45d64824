"""What every other package uses: errors, safe files, the image reader and geometry."""
