"""From a PDF, Word, PowerPoint or image file to its figures, and from a figure to its panels."""
