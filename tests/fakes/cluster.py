"""An in-memory API server, and the fake ports that use it. Its watch delivers only when it is told to."""

from collections import deque
from dataclasses import replace
from itertools import count

from agentsession.adapters.kubernetes.agent_pod import agent_pod
from agentsession.adapters.kubernetes.claims import claim_fact, claim_manifest
from agentsession.adapters.kubernetes.pod_parts import Install
from agentsession.domain.facts import Claim, Pod, Role
from agentsession.domain.names import reader_pod_name
from agentsession.domain.resources.claim import Placement
from agentsession.domain.resources.meta import Metadata
from agentsession.domain.resources.project import AgentProject
from agentsession.domain.resources.schema import in_bytes
from agentsession.domain.resources.session import AgentSession
from agentsession.ports import ConflictError, CreateRefusedError
from tests.fakes.agent import Volume

_INSTALL = Install("agent-image", "IfNotPresent", (), {})


class Cluster:
    def __init__(self, now):
        self.now, self._numbers = now, count(1)
        self.sessions, self.projects, self.pods, self.claims = {}, {}, {}, {}
        self.secrets, self.volumes, self.launches, self.events = {}, {}, {}, []
        self.mounts = {}
        """The name of the claim that each pod mounts, by the pod's UID."""
        self.unseen = deque()
        """Changes that the watch has yet to deliver: key, object, and whether it was deleted."""
        self.refusal = None
        self.witness = lambda what, *details: None
        """Is called with each of the operator's changes, before that takes effect."""

    def new_uid(self):
        return f"uid-{next(self._numbers)}"

    def put(self, key, thing):
        version = next(self._numbers)
        if isinstance(thing, Pod | Claim):
            thing = replace(thing, version=version)
        else:
            thing = thing.replace(metadata=thing.metadata.replace(resource_version=str(version)))
        table, index = self._place(key, thing)
        table[index] = thing
        self.unseen.append((key, thing, False))
        return thing

    def remove(self, key, thing):
        table, index = self._place(key, thing)
        self.unseen.append((key, table.pop(index), True))

    def everything(self):
        resources = (*self.sessions.items(), *self.projects.items())
        return [*resources, *((key, thing) for (key, _), thing in (*self.pods.items(), *self.claims.items()))]

    def record(self, subject, event):
        self.events.append((subject.key.name, event))

    def _place(self, key, thing):
        tables = {
            AgentSession: self.sessions,
            AgentProject: self.projects,
            Pod: self.pods,
            Claim: self.claims,
        }
        return tables[type(thing)], (key, thing.name) if isinstance(thing, Pod | Claim) else key


class FakeStore:
    reachable = True

    def __init__(self, cluster):
        self._cluster = cluster

    def read(self, key):
        return self._cluster.sessions.get(key)

    def write_status(self, session, status):
        stored = self._unchanged(self._cluster.sessions, session)
        self._cluster.witness("status", stored, status)
        return self._cluster.put(session.key, stored.replace(status=status))

    def create(self, key, spec, labels, annotations):
        cluster = self._cluster
        made = {"uid": cluster.new_uid(), "creation_timestamp": cluster.now(), "annotations": annotations}
        metadata = Metadata(namespace=key.namespace, name=key.name, **made)
        return self.read(key) or cluster.put(key, AgentSession(metadata=metadata, spec=spec))

    def amend(self, session, annotations, state):
        stored = self._cluster.sessions.get(session.key)
        if stored is None or stored.metadata.uid != session.metadata.uid:
            raise ConflictError("gone")
        spec = stored.spec.replace(state=state or stored.spec.state)
        metadata = stored.metadata.replace(
            annotations={
                k: v for k, v in (stored.metadata.annotations | annotations).items() if v is not None
            },
            generation=stored.metadata.generation + (spec != stored.spec),
        )
        return self._cluster.put(session.key, stored.replace(metadata=metadata, spec=spec))

    def delete(self, session):
        self._cluster.remove(session.key, self._unchanged(self._cluster.sessions, session))

    def write_project_status(self, project, status):
        return self._cluster.put(
            project.metadata.key, self._unchanged(self._cluster.projects, project).replace(status=status)
        )

    def secret(self, key):
        return self._cluster.secrets.get(key.name)

    def share_token(self, project, token):
        self._cluster.secrets["shared"] = {"token": token}
        return "shared"

    def _unchanged(self, table, resource):
        stored = table.get(resource.metadata.key)
        if stored is None or stored.metadata.resource_version != resource.metadata.resource_version:
            raise ConflictError("changed")
        return stored


class FakeRuntime:
    install = "install"

    def __init__(self, cluster):
        self._cluster = cluster

    def start_agent(self, launch, claim):
        session = launch.session
        fields = {"serves": session.metadata.uid, "revision": launch.policy.revision, "install": self.install}
        # The pod's name is the lock on the volume, so it comes from the real manifest.
        name = agent_pod(launch, claim, _INSTALL, "nonce", "hash")["metadata"]["name"]
        pod = self._create(session.key, name, claim, Role.AGENT, **fields)
        self._cluster.launches.setdefault(pod.uid, (launch, claim))
        return pod

    def start_inspection(self, key, claim, occasion):
        return self._create(key, claim.name, claim, Role.INSPECTION, serves=claim.uid, request=occasion)

    def start_reader(self, key, claim, request, node):
        return self._create(
            key, reader_pod_name(claim.name), claim, Role.READER, serves=claim.uid, request=request
        )

    def read(self, key, name):
        return self._cluster.pods.get((key, name))

    def stop(self, key, pod):
        stored = self.read(key, pod.name)
        if stored is None or stored.uid != pod.uid:
            return None
        if stored.death or not stored.address:
            return self._cluster.remove(key, stored)
        return self._cluster.put(key, replace(stored, stopping=True))

    def _create(self, key, name, claim, role, **fields):
        cluster = self._cluster
        if cluster.refusal:
            raise CreateRefusedError(cluster.refusal)
        if existing := self.read(key, name):
            return existing
        pod = Pod(name, cluster.new_uid(), role, cluster.now(), **fields)
        cluster.mounts[pod.uid] = claim.name
        cluster.witness("pod", key, pod)
        return cluster.put(key, pod)


class FakeWorkspace:
    def __init__(self, cluster):
        self._cluster = cluster

    def ensure(self, launch):
        cluster, session, project = self._cluster, launch.session, launch.policy.spec
        if existing := cluster.claims.get((session.key, session.identity)):
            placement = Placement.of(project)
            is_of_other_class = existing.blank and existing.asked_class != placement.storage_class_name
            if existing.placement != placement and not is_of_other_class:
                existing = self._change(session.key, existing, placement=placement)
            return existing, False
        body = claim_manifest(launch) | {"status": {"phase": "Pending"}}
        body["metadata"] |= {"uid": cluster.new_uid(), "resourceVersion": "0"}
        claim = claim_fact(body)
        cluster.volumes[claim.uid] = Volume()
        return cluster.put(session.key, claim), True

    def set_retention(self, key, claim, retention):
        return self._change(key, claim, retention=retention)

    def mark_used(self, key, claim):
        return self._change(key, claim, pristine=False)

    def grow(self, key, claim, size):
        return self._change(key, claim, size=in_bytes(size))

    def delete(self, key, claim, *, if_unchanged=True):
        if (stored := self._cluster.claims.get((key, claim.name))) is None:
            return None
        if stored.uid != claim.uid or (if_unchanged and stored.version != claim.version):
            raise ConflictError("changed")
        self._cluster.witness("deletion", key, claim)
        return self._change(key, claim, terminating=True)

    def _change(self, key, claim, **changes):
        stored = self._cluster.claims.get((key, claim.name))
        if stored is None or stored.uid != claim.uid:
            raise ConflictError("gone")
        return self._cluster.put(key, replace(stored, **changes))
