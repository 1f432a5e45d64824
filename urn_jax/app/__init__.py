"""`urn app`: the same screening and the same report, served to a browser on this machine."""
