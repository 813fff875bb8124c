"""Classifies the API server's refusals to create a pod or a claim as temporary or permanent."""

from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus

from agentsession.adapters.kubernetes.api import ApiError
from agentsession.domain.facts import Cause, Refusal
from agentsession.domain.states import Reason
from agentsession.ports import CreateRefusedError


@contextmanager
def refusals() -> Iterator[None]:
    """Turns an API error into a CreateRefusedError.

    Only an invalid object is refused permanently, since someone can raise a quota or change an admission
    policy.
    """
    try:
        yield
    except ApiError as error:
        if error.status == HTTPStatus.TOO_MANY_REQUESTS:
            raise
        reason = Reason.QUOTA_EXCEEDED if "exceeded quota" in str(error) else Reason.POD_REFUSED
        invalid = error.status == HTTPStatus.UNPROCESSABLE_ENTITY and " is invalid" in str(error)
        malformed = error.status == HTTPStatus.BAD_REQUEST and "cannot be handled" in str(error)
        permanent = (invalid or malformed) and " denied " not in str(error)
        raise CreateRefusedError(Refusal(Cause(reason, str(error)), permanent)) from error
