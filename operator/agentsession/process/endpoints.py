"""The HTTP endpoints that every replica serves: probes, metrics and webhooks."""

from dataclasses import dataclass

import aiohttp
from aiohttp import web
from prometheus_client.aiohttp import make_aiohttp_handler
from yarl import URL

from agentsession.adapters.forges.webhooks import BadSignatureError, WebhookError, hint
from agentsession.adapters.kubernetes.lease import Lease
from agentsession.domain.names import Key
from agentsession.handlers.timer import STALLED_AFTER, TickHandler
from agentsession.handlers.tracker import WatchTracker
from agentsession.lifecycle.manager import Lifecycle
from agentsession.process.metrics import Metrics

MAX_WEBHOOK_BYTES = 5 * 1024 * 1024
QUEUE_STUCK_AFTER = 180
"""Seconds that one session's pass may take before the health probe fails."""
_FORWARDED = "X-Agentsession-Forwarded"
_FORWARD_TIMEOUT = aiohttp.ClientTimeout(4)  # Gitea itself waits for 5 seconds.


@dataclass(frozen=True)
class LeaderParts:
    """The parts that the endpoints use, and that exist only on the replica that leads."""

    lifecycle: Lifecycle
    tracker: WatchTracker
    ticks: TickHandler


@dataclass
class Endpoints:
    lease: Lease
    cluster_http: aiohttp.ClientSession
    """Used to forward webhooks to the leader. It bypasses the proxy."""
    metrics: Metrics
    leader: LeaderParts | None = None

    def application(self) -> web.Application:
        app = web.Application(client_max_size=MAX_WEBHOOK_BYTES)
        app.add_routes(
            [
                web.get("/healthz", self.health),
                web.get("/readyz", self.readiness),
                web.get("/metrics", make_aiohttp_handler(self.metrics.registry)),
                web.post("/webhooks/{namespace}/{project}", self.webhook),
                web.post("/webhooks/{namespace}/{project}/", self.webhook),
            ]
        )
        return app

    async def health(self, _: web.Request | None = None) -> web.Response:
        """Answers the liveness probe. It fails only for problems that a restart may fix."""
        if self.leader is None:
            return web.Response(text="standing by\n")
        if failed := self.leader.tracker.failed:
            raise web.HTTPServiceUnavailable(text=f"these watches keep failing: {', '.join(failed)}\n")
        if self.leader.ticks.is_stalled:
            raise web.HTTPServiceUnavailable(text=f"the timer has not ticked for {STALLED_AFTER} seconds\n")
        if self.leader.lifecycle.queue.longest_pass > QUEUE_STUCK_AFTER:
            raise web.HTTPServiceUnavailable(text="the queue is stuck\n")
        return web.Response(text="leading\n")

    async def readiness(self, _: web.Request | None = None) -> web.Response:
        """Answers the readiness probe. It also fails for a missing right or CRD, to hold up a rollout."""
        if not self.lease.is_readable():
            raise web.HTTPServiceUnavailable(text="the Lease can't be read\n")
        if self.leader and (pending := self.leader.tracker.pending):
            raise web.HTTPServiceUnavailable(text=f"these watches have not started: {', '.join(pending)}\n")
        if self.leader and not self.leader.ticks.has_ticked:
            raise web.HTTPServiceUnavailable(text="the timer has not started\n")
        return await self.health()

    async def webhook(self, request: web.Request) -> web.Response:
        try:
            if (size := request.content_length or 0) > MAX_WEBHOOK_BYTES:
                raise web.HTTPRequestEntityTooLarge(MAX_WEBHOOK_BYTES, size)
            response = await (self._accept(request, self.leader) if self.leader else self._forward(request))
        except web.HTTPException as rejection:
            response = web.Response(status=rejection.status, text=rejection.text)
        if _FORWARDED not in request.headers:
            self.metrics.webhooks.labels(response.status).inc()
        return response

    async def _accept(self, request: web.Request, leader: LeaderParts) -> web.Response:
        key = Key(request.match_info["namespace"], request.match_info["project"])
        project = leader.lifecycle.projects.get(key)
        is_loading = project.policy.loading if project else bool(leader.tracker.pending)
        if is_loading:
            return web.Response(status=202)  # The project's first poll of the forge will find the change.
        secret = project.credentials.git.get("webhookSecret") if project else None
        if project is None or secret is None:
            raise web.HTTPNotFound(
                text="The AgentProject does not exist, or its repository's Secret has no key "
                "`webhookSecret`. The path is /webhooks/NAMESPACE/PROJECT.\n"
            )
        try:
            project.take_hint(hint(request.headers, await request.read(), secret))
        except WebhookError as error:
            rejection = web.HTTPForbidden if isinstance(error, BadSignatureError) else web.HTTPBadRequest
            raise rejection(text=f"{error}\n") from error
        return web.Response(status=202)

    async def _forward(self, request: web.Request) -> web.Response:
        """Forwards a webhook from a standby to the leader.

        If there is no leader, it drops the webhook. That is safe: a new leader reads every pull request.
        """
        address = self.lease.holder_address
        if address is None or _FORWARDED in request.headers:
            return web.Response(status=202)
        headers = {name: value for name, value in request.headers.items() if name.lower().startswith("x-")}
        try:
            async with self.cluster_http.post(
                URL(address).with_path(request.path),
                data=await request.read(),
                headers=headers | {_FORWARDED: "1", "Content-Type": request.content_type},
                timeout=_FORWARD_TIMEOUT,
            ) as response:
                return web.Response(status=response.status, text=await response.text())
        except (aiohttp.ClientError, TimeoutError) as error:
            raise web.HTTPServiceUnavailable(
                text="The leader does not respond. The next poll of the forge will find the change.\n"
            ) from error
