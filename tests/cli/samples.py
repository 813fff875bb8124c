"""Sample objects as the operator writes them. The models validate each session, so it stays realistic."""

from datetime import UTC, datetime, timedelta

from agentsession.domain import names
from agentsession.domain.resources.claim import Retention
from agentsession.domain.resources.session import AgentSession
from tests.cluster.harness.objects import merged


def ago(minutes):
    return f"{datetime.now(UTC) - timedelta(minutes=minutes):%FT%TZ}"


def session(name="task", phase="working/task_in_progress", pr=None, *, spec=None, labels=None, **status):
    """Builds a session. `phase` and `pr` are written `state/reason`.

    Other keywords are merged into the status, except for the shorthands `complete`, `message`, `minutes`,
    `number` and `checks`.
    """
    state, reason = phase.split("/")
    since, complete = ago(status.pop("minutes", 3)), status.pop("complete", state == "done")
    condition = {"type": "Complete", "status": str(complete), "reason": "Any", "lastTransitionTime": since}
    usual = {
        "observedGeneration": 1,
        "session": {"state": state, "reason": reason, "since": since, "message": status.pop("message", None)},
        "workspace": {"claimName": f"{name}-1a2b3c4d", "branch": f"agent/{name}-1a2b3c4d"},
        "usage": {"turns": 1},
        "conditions": [condition],
    }
    if pr:
        number = status.pop("number", 57)
        url = f"https://forge.example/acme/shop/pulls/{number}"
        usual["pr"] = dict(zip(("state", "reason"), pr.split("/"), strict=True), number=number, url=url)
        usual["pr"]["checks"] = status.pop("checks", None)
    whole = AgentSession.model_validate(
        {
            "metadata": {"namespace": "demo", "name": name, "uid": f"uid-{name}", "creationTimestamp": since},
            "spec": {"project": "shop", "prompt": "Fix the rounding of totals."} | (spec or {}),
            "status": merged(usual, status),
        }
    ).to_json()
    whole["metadata"]["labels"] = labels or {}
    return {"apiVersion": names.API_VERSION, "kind": "AgentSession"} | whole


def asking(name="task", request="r1", title="Run `npm publish`", **more):
    activity = {"state": "waiting_input", "since": ago(1), "request": {"id": request, "title": title}}
    return session(name, "needs_input/permission_requested", activity=activity, **more)


def project(name="shop", labels=None, ready="True", **spec):
    usual = {"repository": {"url": f"https://forge.example/acme/{name}", "secretName": "git"}, "agent": {}}
    condition = {"type": "Ready", "status": ready, "reason": "TokenRefused", "message": "Renew the token"}
    return {
        "metadata": {"namespace": "demo", "name": name, "labels": labels or {}},
        "spec": usual | spec,
        "status": {"observedGeneration": 1, "conditions": [condition]},
    }


def retention(**fields):
    return Retention(released_at=ago(10), inspected_at=ago(9), **fields).model_dump_json()


def claim(of="task", released=None):
    labels = {names.MANAGED_BY: names.MANAGER, names.SESSION_LABEL: of}
    annotations = {names.RETENTION: released} if released else {}
    return {
        "metadata": {
            "namespace": "demo",
            "name": f"{of}-1a2b3c4d",
            "labels": labels,
            "annotations": annotations,
        },
        "spec": {"resources": {"requests": {"storage": "10Gi"}}},
    }


def pod(name="task-1a2b3c4d", role="agent", request=None, **containers):
    metadata = {"namespace": "demo", "name": name, "labels": {names.ROLE_LABEL: role}}
    states = containers or {"agent": {"running": {}}}
    return {
        "metadata": metadata | {"annotations": {names.READ_REQUEST: request}},
        "status": {"containerStatuses": [{"name": each, "state": state} for each, state in states.items()]},
    }


def serve_readers(api, transcript="", diff="", exit_code=0):
    """Makes the fake API answer each read request with a finished reader pod, as the operator would."""

    def operator(plural, item):
        if request := item["metadata"].get("annotations", {}).get(names.READ_REQUEST):
            reader = names.reader_pod_name(item["status"]["workspace"]["claimName"])
            ended = {"terminated": {"exitCode": exit_code}}
            api.logs |= {(reader, "transcript"): transcript, (reader, "diff"): diff}
            api.put("pods", pod(reader, "reader", request, transcript=ended, diff=ended))

    api.operator = operator


def message_texts(api, name="task"):
    return [message.get("text") for message in api.get(name)["spec"]["messages"]]
