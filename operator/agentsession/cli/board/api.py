"""What the page can ask about one session, and do to it: the same code as the verbs."""

from collections.abc import Callable, Iterator
from functools import partial

from agentsession.cli.errors import ApiError
from agentsession.cli.kube import reading, steering
from agentsession.cli.kube.cluster import Cluster
from agentsession.cli.kube.detail import detail
from agentsession.cli.render.terminal import safe
from agentsession.domain.read_model.view import Json, has_ended


def read(cluster: Cluster, session: Json, what: str) -> Iterator[Json]:
    match what:
        case "detail":
            yield detail(cluster, session) | {"ended": has_ended(session)}
        case "diff":
            yield {"text": safe("".join(reading.diff(cluster, session)))}
        case "conversation":
            # The page says already when the cluster is out of reach.
            yield from ({"text": safe(text)} for text in reading.follow(cluster, session, lambda _: None))
        case _:
            raise ApiError(404, "There is no such page.")


def act(cluster: Cluster, session: Json, action: str, body: Json) -> Json:
    decide: Callable[[Json], steering.Edit]
    match action, body:
        case "send", {"text": str(text)}:
            decide = partial(steering.send, text=text, interrupt=body.get("interrupt") is True)
        case "answer", {"verdict": "allow" | "deny" as verdict, "request": str(request)}:
            decide = partial(steering.answer, verdict=verdict, request_id=request)
        case "suspend" | "resume" | "kill" | "restore", _:
            decide = getattr(steering, action)
        case _:
            raise ApiError(400, "The board knows no such action.")
    return steering.steer(cluster, session, decide)._asdict()
