"""The real lifecycle on fakes of every port, in virtual time, and the actions that a test can take."""

import asyncio
import logging
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import looptime

from agentsession.domain.facts import Claim, Pod
from agentsession.domain.forge import Check, CheckState, Feedback
from agentsession.domain.names import Key
from agentsession.domain.protocol.conversation import PermissionRequest
from agentsession.domain.resources.meta import Metadata
from agentsession.domain.resources.project import AgentProject, ProjectSpec
from agentsession.domain.resources.session import AgentSession, SessionSpec
from agentsession.lifecycle.cache import Cache
from agentsession.lifecycle.manager import Lifecycle
from agentsession.ports import ForgeError, Ports
from tests.fakes.cluster import Cluster, FakeRuntime, FakeStore, FakeWorkspace
from tests.fakes.forge import FakeForge, FakeNotifier
from tests.fakes.node import FakeMessenger, Node
from tests.fakes.wire import INTERNET, Wire

EPOCH = datetime(2030, 1, 1, tzinfo=UTC)
PROJECT = {
    "repository": {"url": "https://forge.example/acme/shop", "secretName": "git"},
    "agent": {},
    "forge": {"type": "gitea"},
    "notify": {"secretName": "notify"},
}
_Loop = looptime.make_event_loop_class(asyncio.SelectorEventLoop)


def key(name):
    return Key("team", name)


class World(logging.Handler):
    def __init__(self):
        super().__init__()
        self.loop = _Loop()
        self.loop.setup_looptime(noop_cycles=0, _enabled=True)
        self.cluster, self.forge, self.notifier = Cluster(self.now), FakeForge(), FakeNotifier()
        self.cluster.secrets |= {"git": {"token": "git-token-1"}, "notify": {"urls": "json://receiver"}}
        self.node, self.wire = Node(self.cluster), Wire()
        self.lifecycle, self.watch_lags, self.bugs = None, False, []
        logging.getLogger("agentsession").addHandler(self)

    def emit(self, record):
        """Collects the tracebacks that the lifecycle logs. It survives its own bugs, so none is raised."""
        if record.exc_info:
            self.bugs.append(self.format(record))

    def now(self):
        return EPOCH + timedelta(seconds=self.loop.time())

    def run(self, seconds=3):
        self.loop.run_until_complete(self._run(seconds))
        assert not self.bugs, self.bugs[0]

    def run_until_called(self, method):
        before = self.wire.calls[method]
        for _ in range(100):
            self.run(1)
            if self.wire.calls[method] > before:
                return
        raise TimeoutError(f"{method} was not called")

    def skip(self, **duration):
        """Lets time pass without the ticks, which is quicker."""
        self.loop.run_until_complete(asyncio.sleep(timedelta(**duration).total_seconds()))

    def crash(self):
        self.wire.dead = True

    def shut_down(self):
        logging.getLogger("agentsession").removeHandler(self)
        self.loop.run_until_complete(self._stop_operator())
        self.loop.close()

    # What people do.

    def apply_project(self, name="shop", **spec):
        self._apply(AgentProject, self.cluster.projects, name, ProjectSpec.model_validate(PROJECT | spec))

    def apply(self, name="task", **spec):
        spec = SessionSpec.model_validate({"project": "shop", "prompt": "Fix it."} | spec)
        self._apply(AgentSession, self.cluster.sessions, name, spec)

    def edit(self, name="task", **changes):
        self.apply(name, **self.session(name).spec.to_json() | changes)

    def send(self, message_id, name="task", **fields):
        message = {"id": message_id, **({} if "answer" in fields else {"text": f"<{message_id}>"}), **fields}
        self.edit(name, messages=[*self.session(name).spec.messages, message])

    def delete(self, name="task"):
        self.cluster.remove(key(name), self.session(name))

    def delete_project(self):
        self.cluster.remove(key("shop"), self.cluster.projects[key("shop")])

    def check(self, state, name="task"):
        checks = (Check("ci", CheckState(state), self.cluster.new_uid()),)
        self.forge.change(self.pull(name).number, checks=checks)

    def comment(self, body, name="task"):
        pull = self.pull(name)
        self.forge.change(pull.number, feedback=(*pull.feedback, Feedback(body, "reviewer", body)))

    # What agents and nodes do.

    def end_turn(self, name="task", *, commit=True, dirty=False, push="ok", cost=None):
        runner = self.runner(name)
        volume = runner.volume
        work = volume.work.replace(uncommitted="a.txt" if dirty else "")
        if commit:
            work = work.replace(head=self.cluster.new_uid(), commits=work.commits + 1)
        volume.work = work.replace(push=push if work.commits else "ok")
        if work.commits and push == "ok" and self.forge.heads.get(runner.branch) != work.head:
            self.forge.push(runner.branch, work.head)
        volume.turn = volume.turn.replace(finished=True, summary="done")
        volume.totals = volume.totals.replace(turns=volume.totals.turns + 1, cost_usd=cost)

    def ask(self, name="task"):
        self.runner(name).volume.request = PermissionRequest(id=self.cluster.new_uid(), title="Run it?")

    def delete_pod(self, name="task"):
        self.cluster.put(key(name), replace(self.pod(name), stopping=True))

    # What there is to see.

    def session(self, name="task"):
        return self.cluster.sessions.get(key(name))

    def status(self, name="task"):
        return self.session(name).status

    def state(self, name="task"):
        axis = self.status(name).session
        return f"{axis.state}/{axis.reason}"

    def pod(self, name="task"):
        return self._find(self.cluster.pods, name)

    def claim(self, name="task"):
        return self._find(self.cluster.claims, name)

    def runner(self, name="task"):
        pod = self.pod(name)
        return pod and self.node.runners.get(pod.uid)

    def deliveries(self, name="task"):
        return self.cluster.volumes[self.claim(name).uid].deliveries

    def pull(self, name="task"):
        return self.forge.latest(self.session(name).branch)

    def _find(self, table, name):
        return next((thing for (at, _), thing in table.items() if at == key(name)), None)

    def _apply(self, kind, table, name, spec):
        if stored := table.get(key(name)):
            metadata = stored.metadata.replace(generation=stored.metadata.generation + 1)
            self.cluster.put(key(name), stored.replace(metadata=metadata, spec=spec))
        else:
            metadata = Metadata(
                namespace="team", name=name, uid=self.cluster.new_uid(), creation_timestamp=self.now()
            )
            self.cluster.put(key(name), kind(metadata=metadata, spec=spec))

    async def _run(self, seconds):
        for _ in range(seconds):
            if self.lifecycle is None or self.wire.dead:
                await self._start_operator()
            for pause in (0.1, 0.9):
                self.node.sync()
                self._messenger.sync()
                while self.cluster.unseen and not self.watch_lags:
                    self._show(*self.cluster.unseen.popleft())
                await asyncio.sleep(pause)
            self.lifecycle.tick()

    async def _stop_operator(self):
        if self.lifecycle:
            await self.lifecycle.close()
            await asyncio.sleep(0.1)

    async def _start_operator(self):
        await self._stop_operator()
        wire, cache, cluster = self.wire.after_restart(), Cache(), self.cluster
        self.wire, self._messenger = wire, FakeMessenger(self.node, cache, self.now)
        ports = Ports(
            store=wire.to(FakeStore(cluster)),
            runtime=wire.to(FakeRuntime(cluster)),
            workspace=wire.to(FakeWorkspace(cluster)),
            messenger=wire.to(self._messenger),
            notifier=wire.to(self.notifier, latency=INTERNET),
            events=cluster,
            connect=lambda spec, secret: wire.to(self.forge, ForgeError, INTERNET),
            now=self.now,
        )
        self.lifecycle = Lifecycle(ports, cache)
        cluster.unseen.clear()
        for at, thing in cluster.everything():
            self._show(at, thing, deleted=False)
        self.lifecycle.start()

    def _show(self, at, thing, deleted):
        lifecycle, cache = self.lifecycle, self.lifecycle.cache
        match thing:
            case AgentProject() if deleted:
                lifecycle.lost_project(at, thing.metadata.uid)
            case AgentProject():
                lifecycle.saw_project(thing)
            case _ if deleted:
                cache.saw_deletion(at, getattr(thing, "metadata", thing).uid)
            case AgentSession():
                cache.saw_session(thing)
            case Pod():
                cache.saw_pod(at, thing)
            case Claim():
                cache.saw_claim(at, thing)
