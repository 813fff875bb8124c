"""Answers the page's requests about one session, with the same code that the verbs use."""

from collections.abc import Callable, Iterator
from functools import partial

from agentsession.cli.errors import HttpStatusError
from agentsession.cli.kube import reading, steering
from agentsession.cli.kube.cluster import Cluster
from agentsession.cli.kube.detail import fetch_detail
from agentsession.cli.render.terminal import safe
from agentsession.domain.read_model.view import Json, has_ended


def read(cluster: Cluster, session: Json, what: str) -> Iterator[Json]:
    match what:
        case "detail":
            yield fetch_detail(cluster, session) | {"ended": has_ended(session)}
        case "diff":
            yield {"text": safe("".join(reading.diff(cluster, session)))}
        case "conversation":
            # Outages are ignored here, because the fleet's stream reports them to the page.
            yield from ({"text": safe(text)} for text in reading.follow(cluster, session, lambda _: None))
        case _:
            raise HttpStatusError(404, "There is no such page.")


def act(cluster: Cluster, session: Json, action: str, body: Json) -> Json:
    build: Callable[[Json], steering.SpecEdit]
    match action, body:
        case "send", {"text": str(text)}:
            build = partial(steering.send, text=text, interrupt=body.get("interrupt") is True)
        case "answer", {"verdict": "allow" | "deny" as verdict, "request": str(request)}:
            build = partial(steering.answer, verdict=verdict, request_id=request)
        case "suspend" | "resume" | "kill" | "restore", _:
            build = getattr(steering, action)
        case _:
            raise HttpStatusError(400, "The board knows no such action.")
    return steering.write_edit(cluster, session, build)._asdict()
