"""Records the objects that the operator made for one session, so that a bare client can write copies."""

from collections.abc import Callable
from dataclasses import dataclass

import orjson

from agentsession.adapters.kubernetes.api import path_of
from agentsession.adapters.kubernetes.claims import CLAIMS
from agentsession.domain.base import Json
from dev.simulation.api import Client, until
from dev.simulation.environment import SESSIONS, Simulation, status_field

# A copy is made by replacing this text, so it must appear nowhere else in the objects.
_NAME = "copyfrom"
_CLIENT_METADATA = ("name", "labels", "annotations", "ownerReferences")


@dataclass(frozen=True)
class SessionTemplate:
    objects: bytes

    @classmethod
    async def record(
        cls,
        simulation: Simulation,
        namespace: str,
        spec: Json,
        is_ready: Callable[[Json | None, Json | None], bool],
    ) -> "SessionTemplate":
        """Starts a session, and records its objects once `is_ready(session, pod)` is true."""
        async with simulation.informers(namespace, SESSIONS, CLAIMS, "pods") as (sessions, claims, pods):

            def found() -> list[Json | None]:
                identity = status_field(session := sessions.objects.get(_NAME), "workspace").get(
                    "claimName", ""
                )
                return [session, claims.objects.get(identity), pods.objects.get(identity)]

            await simulation.add_session(namespace, _NAME, spec)
            await until(lambda: found()[1] and is_ready(found()[0], found()[2]), "the template session")
            return cls(orjson.dumps([each and _without_server_fields(each) for each in found()]))

    def named(self, name: str) -> list[Json]:
        """Returns copies under another name: the session, the claim, and the pod if it had one."""
        return list(filter(None, orjson.loads(self.objects.replace(_NAME.encode(), name.encode()))))

    async def write(self, client: Client, namespace: str, name: str) -> None:
        session, claim, *pods = self.named(name)
        status = session.pop("status")
        created = (await client.call("POST", path_of(SESSIONS, namespace), session))["metadata"]
        patch = {"metadata": {"resourceVersion": created["resourceVersion"]}, "status": status}
        await client.call("PATCH", path_of(SESSIONS, namespace, name, "status"), patch)
        await client.call("POST", path_of(CLAIMS, namespace), claim)
        for pod in pods:
            pod["metadata"]["ownerReferences"][0]["uid"] = created["uid"]
            await client.call("POST", path_of("pods", namespace), pod)


def _without_server_fields(body: Json) -> Json:
    metadata = {key: value for key, value in body["metadata"].items() if key in _CLIENT_METADATA}
    written = body | {"metadata": metadata}
    if body["kind"] != "AgentSession":
        del written["status"]
    return written
