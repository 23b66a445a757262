"""The server's own errors."""

from funql import FunqlError


class NotFoundError(FunqlError):
    """A thread, an entry or a table that does not exist."""
