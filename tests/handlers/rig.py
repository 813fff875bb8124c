"""An `EventHandler` and a lifecycle on fakes, for tests that run in their own event loop."""

from datetime import UTC, datetime

from agentsession.domain.names import API_VERSION, Key
from agentsession.handlers.events import PROJECTS, SESSIONS, EventHandler
from agentsession.lifecycle.cache import Cache
from agentsession.lifecycle.manager import Lifecycle
from agentsession.ports import Ports
from tests.fakes.cluster import Cluster, FakeRuntime, FakeStore, FakeWorkspace
from tests.fakes.forge import FakeForge, FakeNotifier
from tests.fakes.node import FakeMessenger, Node
from tests.fakes.wire import Wire
from tests.fakes.world import PROJECT

SPECS = {PROJECTS: PROJECT, SESSIONS: {"project": "shop", "prompt": "Fix it."}}


def now():
    return datetime.now(UTC)


def body(plural, name, namespace="team", uid=None, version=1, **spec):
    metadata = {
        "namespace": namespace,
        "name": name,
        "uid": uid or f"{namespace}-{name}",
        "resourceVersion": str(version),
        "generation": version,
        "creationTimestamp": "2030-01-01T00:00:00Z",
    }
    kind = "AgentProject" if plural == PROJECTS else "AgentSession"
    return {"apiVersion": API_VERSION, "kind": kind, "metadata": metadata, "spec": SPECS[plural] | spec}


class Rig:
    """The lifecycle is not started, so it caches what it observes and decides nothing."""

    def __init__(self):
        self.cluster = Cluster(now)
        self.cluster.secrets["git"] = {"token": "git-token-1", "webhookSecret": "hook"}
        self.cache, self.new_project_namespaces, wire = Cache(), [], Wire()
        ports = Ports(
            store=wire.to(FakeStore(self.cluster)),
            runtime=wire.to(FakeRuntime(self.cluster)),
            workspace=wire.to(FakeWorkspace(self.cluster)),
            messenger=wire.to(FakeMessenger(Node(self.cluster), self.cache, now)),
            notifier=wire.to(FakeNotifier()),
            events=self.cluster,
            connect=lambda spec, secret: wire.to(FakeForge()),
            now=now,
        )
        self.lifecycle = Lifecycle(ports, self.cache)
        self.handler = EventHandler(self.lifecycle, self.cluster, self.new_project_namespaces.append)

    def observe(self, plural, resource):
        key = Key(resource["metadata"]["namespace"], resource["metadata"]["name"])
        self.handler.on_change(plural, key, resource)
        return key
