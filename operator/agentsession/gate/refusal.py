"""The one way in which the gate says no."""


class GateRefusalError(Exception):
    """Its text reaches whoever ran git. The status is never 401, or git would ask for a password."""

    def __init__(self, message: str, status: int = 403) -> None:
        super().__init__(message)
        self.status = status
