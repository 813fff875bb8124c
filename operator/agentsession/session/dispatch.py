"""Which function carries out which effect."""

from collections.abc import Awaitable, Callable
from typing import assert_never

from agentsession.domain import effects
from agentsession.domain.effects import ClaimEffect, Effect
from agentsession.domain.facts import Service
from agentsession.session import agent, cluster, forge, notices
from agentsession.session.context import Context, SessionContext

Confirm = Callable[[], Awaitable[tuple[Effect, Context]]]


async def perform(effect: Effect, context: Context, confirm: Confirm) -> None:
    """Makes one attempt at an effect, and raises if it fails.

    An effect with a slow preparation awaits `confirm` before it acts, because it may no longer be wanted.
    """
    if isinstance(effect, ClaimEffect):
        await cluster.perform_on_claim(effect, context)
        return
    assert isinstance(context, SessionContext)
    match effect:
        case effects.StartAgentPod(guidance):
            await cluster.start_agent_pod(guidance, context)
        case effects.ReadPod(name):
            await cluster.read_pod(name, context)
        case effects.RecordOutcome(outcome):
            await cluster.record_outcome(outcome, context)
        case effects.DeleteSession():
            await cluster.delete_session(context)
        case effects.Deliver():
            fetched = await agent.fetch_for_delivery(effect, context)
            latest, context = await confirm()
            assert isinstance(latest, effects.Deliver) and isinstance(context, SessionContext)
            await context.ports.messenger.send(context.key, agent.compose_delivery(latest, fetched, context))
        case effects.SendGuidance(guidance):
            await context.ports.messenger.send(context.key, guidance)
        case effects.OpenPullRequest(base_branch):
            await forge.open_pull_request(base_branch, context)
        case effects.MergePullRequest(number, head_sha):
            await forge.merge_pull_request(number, head_sha, context)
        case effects.PostNotice(notice):
            await notices.post(notice, context)
        case _ as unreachable:
            assert_never(unreachable)


def service_of(effect: Effect) -> Service | None:
    """The project's service that the effect calls. A failure there also shows in the project's status."""
    if isinstance(effect, effects.PostNotice):
        return Service.NOTIFY if effect.notice.to == "people" else Service.FORGE
    return Service.FORGE if isinstance(effect, effects.OpenPullRequest | effects.MergePullRequest) else None
