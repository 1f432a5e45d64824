"""Pictures and their descriptors on disk, searchable without reading them all."""
