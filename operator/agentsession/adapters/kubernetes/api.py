"""A client for the Kubernetes API that uses plain JSON, to avoid the cost of the library's model classes."""

from collections.abc import Callable
from http import HTTPStatus
from typing import Any

import aiohttp
import orjson
from kubernetes.aio.client.api_client import ApiClient

from agentsession.domain.base import Json
from agentsession.domain.names import API_VERSION
from agentsession.ports import ConflictError, PortError

MERGE_PATCH = "application/merge-patch+json"
APPLY_PATCH = "application/apply-patch+yaml"
_TIMEOUT = 15.0
_GROUPS = {
    "agentsessions": f"apis/{API_VERSION}",
    "agentprojects": f"apis/{API_VERSION}",
    "events": "apis/events.k8s.io/v1",
    "leases": "apis/coordination.k8s.io/v1",
    "networkpolicies": "apis/networking.k8s.io/v1",
}


class ApiError(PortError):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


def path_of(plural: str, namespace: str, *rest: str) -> str:
    return "/".join(("", _GROUPS.get(plural, "api/v1"), "namespaces", namespace, plural, *rest))


def merge_patch(before: Json, after: Json) -> Json:
    """Returns the smallest JSON merge patch that turns `before` into `after`."""
    patch: Json = dict.fromkeys(before.keys() - after.keys())
    for name, value in after.items():
        old = before.get(name)
        if value != old:
            patch[name] = (
                merge_patch(old, value) if isinstance(old, dict) and isinstance(value, dict) else value
            )
    return patch


class Api:
    def __init__(self, client: ApiClient, may_write: Callable[[], bool] = lambda: True) -> None:
        self._client, self._may_write = client, may_write
        self.reachable = True

    async def get(self, path: str) -> Json | None:
        try:
            return await self.call("GET", path)
        except ApiError as error:
            if error.status == HTTPStatus.NOT_FOUND:
                return None
            raise

    async def create(self, collection: str, body: Json) -> tuple[Json, bool]:
        """Creates the object unless its name is taken.

        Returns the object, and whether this call created it.
        """
        try:
            return await self.call("POST", collection, body), True
        except ConflictError:
            return await self.call("GET", f"{collection}/{body['metadata']['name']}"), False

    async def patch(self, path: str, body: Json) -> Json:
        try:
            return await self.call("PATCH", path, body, MERGE_PATCH)
        except ApiError as error:
            if error.status == HTTPStatus.NOT_FOUND:
                raise ConflictError(str(error)) from error
            raise

    async def delete(self, path: str, **preconditions: str) -> Json | None:
        """Returns the object if it is still terminating, or None if it is gone."""
        try:
            answer = await self.call("DELETE", path, {"preconditions": preconditions})
        except ApiError as error:
            if error.status == HTTPStatus.NOT_FOUND:
                return None
            raise
        # An object that was removed at once may be returned with a deletion time, but has no version.
        return answer if answer["metadata"].keys() >= {"deletionTimestamp", "resourceVersion"} else None

    async def call(
        self, method: str, path: str, body: Json | None = None, content_type: str = "application/json"
    ) -> Json:
        if method != "GET" and not self._may_write():
            raise PortError("This replica no longer holds the Lease")
        headers = {"Accept": "application/json", "Content-Type": content_type} | await self.authorization()
        client: Any = self._client
        try:
            response = await client.call_api(
                method, client.configuration.host + path, headers, body, _request_timeout=_TIMEOUT
            )
            data = await response.read()
        except (aiohttp.ClientError, TimeoutError) as error:
            self.reachable = False
            cause = str(error) or type(error).__name__
            raise PortError(f"The Kubernetes API does not answer: {cause}") from error
        is_json = response.headers.get("Content-Type", "").startswith("application/json")
        answer: Json = orjson.loads(data) if is_json else {}
        # A failing admission webhook may belong to one tenant, and doesn't mean that the API server is down.
        self.reachable = response.status < HTTPStatus.INTERNAL_SERVER_ERROR or (
            "failed calling webhook" in answer.get("message", "")
        )
        if response.status == HTTPStatus.CONFLICT:
            raise ConflictError(answer.get("message"))
        if response.status >= HTTPStatus.BAD_REQUEST:
            raise ApiError(
                response.status,
                answer.get("message") or f"The Kubernetes API answered with HTTP {response.status}",
            )
        return answer

    async def authorization(self) -> dict[str, str]:
        """Returns the current Authorization header. Don't cache it: service account tokens are rotated."""
        configuration: Any = self._client.configuration
        token = await configuration.get_api_key_with_prefix("BearerToken")
        return {"Authorization": token} if token else {}
