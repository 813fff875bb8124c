"""Failures that the user can act on. The CLI prints each as a line or two, never as a traceback."""

USAGE_ERROR = 2


class CliError(Exception):
    """The base of these failures. Its message names the object, the cause and the next step."""


class ClusterUnreachableError(CliError):
    """A request got no answer, or a server error. Watches and followed logs retry after it."""


class HttpStatusError(CliError):
    """The API server, or the board's own server, rejected a request with this HTTP status."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


class RequestCancelledError(Exception):
    """Another thread cancelled the request with `Cluster.cancel`."""
