"""Combines the simulated services, and creates the projects and sessions that use them."""

import asyncio
from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import aiohttp

from agentsession.adapters.kubernetes.api import path_of
from agentsession.adapters.kubernetes.pod_parts import overlay
from agentsession.domain.base import Json
from agentsession.domain.names import API_VERSION, LINK_PORT
from dev import project as manifests
from dev.kubectl import Kubectl, secret
from dev.simulation import replicas
from dev.simulation.api import Address, Client, Informer, administrator, for_each, until
from dev.simulation.forge import REPOSITORY, WEBHOOK_SECRET, Forge
from dev.simulation.kubelet import POD_TEMPLATE, Kubelet
from dev.simulation.receiver import NotificationReceiver
from dev.simulation.replicas import Replica
from dev.simulation.runners import Runners
from dev.simulation.serving import serving

SESSIONS, PROJECTS = "agentsessions", "agentprojects"
WITH_FORGE = {"forge": {"type": "gitea"}}


class _EndError(Exception):
    """Raised in the task group to cancel the tasks that would run forever."""


class Simulation:
    def __init__(
        self,
        kubectl: Kubectl,
        client: Client,
        stack: AsyncExitStack,
        tasks: asyncio.TaskGroup,
        turn_seconds: float,
    ) -> None:
        self.kubectl, self.client, self.stack, self.tasks = kubectl, client, stack, tasks
        self.forge, self.receiver = Forge(), NotificationReceiver()
        self.runners = Runners(self.forge, turn_seconds)
        self._kubelet = Kubelet(client, self.runners, tasks)

    @asynccontextmanager
    async def informers(self, namespace: str, *plurals: str) -> AsyncIterator[list[Informer]]:
        informers = [Informer(self.client, path_of(plural, namespace)) for plural in plurals]
        following = [self.tasks.create_task(informer.follow()) for informer in informers]
        try:
            await until(lambda: all(informer.listed for informer in informers), f"the lists of {plurals}")
            yield informers
        finally:
            for task in following:
                task.cancel()

    async def run_pods(self, namespace: str) -> Informer:
        [pods] = await self.stack.enter_async_context(self.informers(namespace, "pods"))
        pods.listeners.append(self._kubelet.saw)
        for pod in pods.objects.values():
            self._kubelet.saw(pod, gone=False)
        return pods

    def settings(self, namespaces: Sequence[str], address: Address | None = None) -> dict[str, str]:
        folder = Path(self.stack.enter_context(TemporaryDirectory()))
        address = address or Address.of(self.kubectl.kubeconfig)
        return replicas.environment(self.kubectl, address, namespaces, folder)

    def replica(self, name: str, settings: dict[str, str]) -> Replica:
        replica = Replica(name, settings, self.client)
        self.stack.push_async_callback(replica.stop)
        return replica

    async def add_project(self, namespace: str, name: str, *changes: Json) -> None:
        """Creates a project, and waits until an operator reports it ready."""
        await self.create_project(namespace, name, *changes)
        async with self.informers(namespace, PROJECTS) as (projects,):
            await until(
                lambda: has_condition(projects.objects.get(name), "Ready"),
                f"project {name} (see {replicas.LOGS})",
            )

    async def create_project(self, namespace: str, name: str, *changes: Json) -> None:
        """Creates a project and a Secret of the same name. Each of `changes` is merged into its spec."""
        values = {
            "token": "simulated-token",
            "webhookSecret": WEBHOOK_SECRET,
            "urls": self.receiver.apprise_url,
        }
        spec = {
            "repository": {"url": f"{self.forge.url}/{REPOSITORY}", "secretName": name},
            "agent": {"type": "claude-code"},
            "workspace": {"storageClassName": "simulated"},
            "podTemplate": POD_TEMPLATE,
            "limits": {"running": 100_000},
        }
        for change in changes:
            spec = overlay(spec, change)
        project = {
            "apiVersion": API_VERSION,
            "kind": "AgentProject",
            "metadata": {"name": name},
            "spec": spec,
        }
        await self.client.call_with_retry("POST", path_of("secrets", namespace), secret(name, values))
        await self.client.call("POST", path_of(PROJECTS, namespace), project)

    async def add_session(self, namespace: str, name: str, spec: Json) -> None:
        await self.client.call_with_retry("POST", path_of(SESSIONS, namespace), manifests.session(name, spec))

    async def add_sessions(self, namespace: str, names: Iterable[str], spec: Json) -> None:
        await for_each(names, lambda name: self.add_session(namespace, name, spec))

    async def send_webhooks(self, namespace: str, project: str, *targets: Replica) -> None:
        """Sends the forge's webhooks to the replicas in turn, as a Service would, and never retries."""
        http, sent = await self.stack.enter_async_context(aiohttp.ClientSession()), 0

        async def post(body: bytes, headers: dict[str, str]) -> None:
            nonlocal sent
            sent += 1
            url = f"{targets[sent % len(targets)].url}/webhooks/{namespace}/{project}"
            with suppress(aiohttp.ClientError, OSError):
                async with http.post(url, data=body, headers=headers, timeout=aiohttp.ClientTimeout(10)):
                    pass

        def send(body: bytes, headers: dict[str, str]) -> None:
            self.tasks.create_task(post(body, headers))

        self.forge.on_webhook = send
        self.stack.callback(setattr, self.forge, "on_webhook", lambda body, headers: None)


@asynccontextmanager
async def simulate(kubectl: Kubectl, turn_seconds: float = 0.1) -> AsyncIterator[Simulation]:
    async with AsyncExitStack() as stack:
        client = await stack.enter_async_context(administrator(kubectl.kubeconfig))
        try:
            async with asyncio.TaskGroup() as tasks, AsyncExitStack() as inner:
                simulation = Simulation(kubectl, client, inner, tasks, turn_seconds)
                for service in (simulation.forge, simulation.receiver):
                    service.url = await stack.enter_async_context(serving(service.application()))
                await stack.enter_async_context(serving(simulation.runners.application(), LINK_PORT))
                yield simulation
                for runner in simulation.runners.running.values():
                    runner.cancel_turn()
                raise _EndError
        except* _EndError:
            pass


def status_field(session: Json | None, name: str) -> Json:
    """Returns one object of a session's status, such as `pr`, or {} if it is missing."""
    return dict((session or {}).get("status", {}).get(name, {}))


def has_condition(body: Json | None, condition: str) -> bool:
    conditions = (body or {}).get("status", {}).get("conditions", ())
    return any(each["type"] == condition and each["status"] == "True" for each in conditions)
