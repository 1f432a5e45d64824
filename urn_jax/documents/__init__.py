"""From a PDF, Word, PowerPoint or image file to its pages, their figures and their labels."""
