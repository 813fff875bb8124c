"""The exception with which the gate refuses a request."""


class GateRefusalError(Exception):
    """The client is shown its message. The status is never 401, or git would ask for a password."""

    def __init__(self, message: str, status: int = 403) -> None:
        super().__init__(message)
        self.status = status
