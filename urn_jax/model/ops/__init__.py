"""Array operations without parameters, each in its textbook form and its fast forms."""
