"""The effects that change pods, claims and sessions through the Kubernetes API."""

from typing import assert_never

from agentsession.domain import effects
from agentsession.domain.facts import Claim, Pod, PodRead
from agentsession.domain.names import OUTCOME
from agentsession.domain.protocol.link import Guidance
from agentsession.domain.resources.claim import Placement
from agentsession.domain.resources.status import Outcome
from agentsession.ports import CreateRefusedError, Launch, PortError
from agentsession.session.context import Context, SessionContext


async def start_agent_pod(guidance: Guidance, context: SessionContext) -> None:
    key, claim, workspace = context.key, context.claim, context.ports.workspace
    launch, is_new_claim = Launch(context.session, context.project.policy, guidance), False
    if claim is None or claim.placement != Placement.of(launch.policy.spec):
        claim, is_new_claim = await workspace.ensure(launch)
        context.observer.saw_claim(key, claim)
    try:
        context.observer.saw_pod(key, await context.ports.runtime.start_agent(launch, claim))
    except CreateRefusedError as error:
        # This refusal ends a session that never ran, and no pod can have mounted its brand-new claim.
        if error.refusal.permanent and is_new_claim and context.session.status.delivered.count == 0:
            _report_deletion(claim.uid, await workspace.delete(key, claim, if_unchanged=False), context)
        raise


async def read_pod(name: str, context: SessionContext) -> None:
    try:
        pod = await context.ports.runtime.read(context.key, name)
    except PortError:
        context.observer.saw_pod_read(context.key, context.pod, PodRead.FAILED)
        raise
    if pod:
        context.observer.saw_pod(context.key, pod)
    else:
        context.observer.saw_pod_read(context.key, context.pod, PodRead.GONE)


async def record_outcome(outcome: Outcome | None, context: SessionContext) -> None:
    text = outcome.model_dump_json(exclude_none=True) if outcome else None
    context.observer.saw_session(
        await context.ports.store.amend(context.session, {OUTCOME: text}, state=None)
    )


async def delete_session(context: SessionContext) -> None:
    await context.ports.store.delete(context.session)
    context.observer.saw_deletion(context.key, context.session.metadata.uid)


async def perform_on_claim(effect: effects.ClaimEffect, context: Context) -> None:
    key, observer = context.key, context.observer
    runtime, workspace = context.ports.runtime, context.ports.workspace
    match effect:
        case effects.StartInspection(claim, occasion):
            observer.saw_pod(key, await runtime.start_inspection(key, claim, occasion))
        case effects.StartReader(claim, request, node):
            observer.saw_pod(key, await runtime.start_reader(key, claim, request, node))
        case effects.StopPod(pod):
            _report_deletion(pod.uid, await runtime.stop(key, pod), context)
        case effects.MarkUsed(claim):
            observer.saw_claim(key, await workspace.mark_used(key, claim))
        case effects.SetRetention(claim, retention):
            observer.saw_claim(key, await workspace.set_retention(key, claim, retention))
        case effects.GrowClaim(claim, size):
            observer.saw_claim(key, await workspace.grow(key, claim, size))
        case effects.DeleteClaim(claim):
            _report_deletion(claim.uid, await workspace.delete(key, claim), context)
        case _ as unreachable:
            assert_never(unreachable)


def _report_deletion(uid: str, terminating: Pod | Claim | None, context: Context) -> None:
    """Reports that the object is terminating, or that it is gone already."""
    if isinstance(terminating, Pod):
        context.observer.saw_pod(context.key, terminating)
    elif terminating:
        context.observer.saw_claim(context.key, terminating)
    else:
        context.observer.saw_deletion(context.key, uid)
