"""The kubelet and the garbage collector, and the links to the runners that they start."""

from dataclasses import replace

from agentsession.domain.facts import Death, Link, Role
from agentsession.domain.protocol.link import acknowledges
from agentsession.domain.states import RuntimeReason
from agentsession.ports import PortError
from tests.fakes.agent import Runner


class Node:
    def __init__(self, cluster):
        self._cluster = cluster
        self.runners = {}
        """By the UID of the pod. Only those whose process runs."""
        self.paused = False

    def sync(self):
        cluster = self._cluster
        for (key, name), pod in [] if self.paused else list(cluster.pods.items()):
            claim, session = cluster.claims.get((key, name.removesuffix("-read"))), cluster.sessions.get(key)
            owner = (session and session.metadata.uid) if pod.role == Role.AGENT else (claim and claim.uid)
            if pod.stopping or pod.serves != owner:
                self.runners.pop(pod.uid, None)
                cluster.remove(key, pod)
            elif claim and not (pod.address or claim.terminating):
                self._start(key, pod, cluster.volumes[claim.uid])
            elif pod.uid in self.runners and not self.runners[pod.uid].agent_alive:
                self.kill(key, pod, RuntimeReason.CRASHED)
        for (key, name), claim in list(cluster.claims.items()):
            if claim.terminating and not getattr(cluster.pods.get((key, name)), "address", None):
                cluster.remove(key, claim)

    def kill(self, key, pod, reason):
        self.runners.pop(pod.uid, None)
        self._cluster.put(key, replace(pod, death=Death(reason, "it died")))

    def _start(self, key, pod, volume):
        pod = replace(pod, address="pod")
        if pod.role == Role.AGENT:
            launch = self._cluster.launches[pod.uid]
            self.runners[pod.uid] = Runner(
                volume, launch.session.branch, launch.guidance, self._cluster.now()
            )
        else:
            pod = replace(pod, death=Death(RuntimeReason.CRASHED, "Exit code 0"), unsaved=volume.unsaved)
        self._cluster.put(key, pod)


class FakeMessenger:
    immediate = ("follow",)

    def __init__(self, node, observer, now):
        self._node, self._observer, self._now = node, observer, now
        self._links = {}

    def follow(self, key, pod, probe_every):
        link = self._links.get(key)
        if link and (pod is None or pod.uid != link.pod_uid):
            self._observer.saw_link(key, replace(self._links.pop(key), error="the link was closed"))
        if pod:
            self._links.setdefault(key, Link(pod.uid))

    def send(self, key, command):
        runner = key in self._links and self._reach(self._links[key])
        if not runner:
            raise PortError("the link is down")
        runner.take(command)
        runner.progress_at = self._now()
        if not acknowledges(runner.report(), command):
            raise PortError("no acknowledgement")

    def sync(self):
        for key, link in self._links.items():
            runner = self._reach(link)
            news = (
                Link(link.pod_uid, runner.report(), runner.progress_at)
                if runner
                else replace(link, error="down")
            )
            if news != link:
                self._links[key] = news
                self._observer.saw_link(key, news)

    def _reach(self, link):
        runner = self._node.runners.get(link.pod_uid)
        return runner if runner and runner.reachable else None
