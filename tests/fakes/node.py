"""A fake kubelet, volume binder and garbage collector, and the links to the runners that they start."""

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
        """The runners whose process is running, by their pods' UIDs."""
        self.paused = False
        self.cut_off = set()
        """The UIDs of pods whose node is unreachable. They go on running, and never finish stopping."""

    def sync(self):
        cluster = self._cluster
        for (key, _), pod in [] if self.paused else list(cluster.pods.items()):
            claim, session = cluster.claims.get((key, cluster.mounts[pod.uid])), cluster.sessions.get(key)
            owner = (session and session.metadata.uid) if pod.role == Role.AGENT else (claim and claim.uid)
            if pod.node_lost != (pod.uid in self.cut_off):
                cluster.put(key, replace(pod, node_lost=not pod.node_lost))
            elif pod.serves != owner and pod.node_lost and not pod.stopping:
                cluster.put(key, replace(pod, stopping=True))
            elif pod.node_lost:
                continue
            elif pod.stopping or pod.serves != owner:
                self.runners.pop(pod.uid, None)
                cluster.remove(key, pod)
            elif claim and not (pod.address or claim.terminating):
                if claim.blank:  # As with WaitForFirstConsumer, the first pod gets it a volume.
                    cluster.put(key, replace(claim, blank=False))
                self._start(key, pod, cluster.volumes[claim.uid])
            elif pod.uid in self.runners and not self.runners[pod.uid].agent_alive:
                self.kill(key, pod, RuntimeReason.CRASHED)
        for (key, name), claim in list(cluster.claims.items()):
            pods = cluster.pods.values()
            if claim.terminating and not any(p.address and cluster.mounts[p.uid] == name for p in pods):
                cluster.remove(key, claim)

    def kill(self, key, pod, reason):
        self.runners.pop(pod.uid, None)
        self._cluster.put(key, replace(pod, death=Death(reason, "it died")))

    def _start(self, key, pod, volume):
        pod = replace(pod, address="pod")
        if pod.role == Role.AGENT:
            launch, claim = self._cluster.launches[pod.uid]
            project = launch.policy.spec
            if volume.setup_needs_secret and claim.pristine and project.setup.secret_name:
                volume.setup_needs_secret = False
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
        return runner if runner and runner.reachable and link.pod_uid not in self._node.cut_off else None
