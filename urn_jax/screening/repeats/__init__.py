"""What the reuse check is made of: the panels that it keeps, its links, and their causes."""
