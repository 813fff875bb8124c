"""The base class of the runner's expected errors."""


class FailureError(Exception):
    """An error that is shown to a person. Its message names the cause and the next step."""
