"""Sets up the sessions that use real pods, Claude Code and Gitea, and checks them afterwards."""

import json
from collections.abc import Iterator
from urllib.parse import urlencode

from agentsession.runner.agent.prompts import CONTINUE
from dev import accounts, project, services
from dev.chaos.checker import Rule, Violation
from dev.chaos.plan import MESSAGES, marker
from dev.gitea import LOOPBACK, Repository
from dev.kubectl import Kubectl
from dev.layout import GITEA_PORT
from dev.native.node import NODE_IP

PROJECT = "real"
_FILE = "messages.txt"


def script(name: str, number: int) -> str:
    return f"$ echo {marker(name, number)} >> {_FILE} && git add {_FILE} && git commit -m 'Note a message'"


def prepare(kubectl: Kubectl) -> Repository:
    users = accounts.load()
    repository = project.create_repository(users, kubectl.namespace)
    manifest = project.project(PROJECT, repository)
    manifest["spec"]["forge"]["url"] = f"http://{NODE_IP}:{GITEA_PORT}"  # Only pods have the cluster's DNS.
    _, *secrets = project.surroundings(kubectl.namespace, users, project.scripted_model(kubectl.namespace))
    kubectl.apply(*secrets, manifest)
    return repository


def find_violations(namespace: str, repository: Repository, name: str) -> Iterator[Violation]:
    """Checks that the model got each message once, and that each message's commit was pushed.

    The reminder after a turn was cut off repeats its message, which is not a second delivery. The scripted
    model doesn't run that message again, so its commit may be missing.
    """
    with LOOPBACK.open(f"{services.MODEL_URL}/requests?{urlencode({'marker': namespace})}") as answer:
        conversations = [request["messages"] for request in json.load(answer)]
    latest: list[str] = next(
        (each for each in reversed(conversations) if marker(name, 0) in "".join(each)), []
    )
    delivered = "".join(message for message in latest if CONTINUE not in message)
    reminded = "".join(message for message in latest if CONTINUE in message)
    branches = (pull["head"]["ref"] for pull in repository.pulls())
    pushed = "".join(repository.read(_FILE, each) or "" for each in branches if f"/{name}-" in each)
    for each in (marker(name, number) for number in range(1 + MESSAGES)):
        if delivered.count(each) > 1 or each not in delivered + reminded:
            yield Violation(Rule.MESSAGES, f"{each} came {delivered.count(each)} times")
        if each not in pushed + reminded:
            yield Violation(Rule.WORK, f"{each} is not pushed")
