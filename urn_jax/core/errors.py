"""Errors that a user can act on. The command line prints them without a traceback."""


class UrnError(Exception):
    """A failure whose message names its cause."""


class InputError(UrnError, ValueError):
    """A file, folder or config key that cannot be used."""


class Preempted(UrnError):  # noqa: N818
    """Training was asked to stop, and has saved its state."""
