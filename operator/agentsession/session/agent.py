"""Composes a delivery for the agent. That can be slow, because it fetches issues and logs from the forge."""

import asyncio
from contextlib import suppress

from agentsession.decide.project.intake import origin_of
from agentsession.domain.effects import Deliver
from agentsession.domain.forge import Check, CheckState, PullRequest
from agentsession.domain.protocol.link import Delivery
from agentsession.domain.states import Reaction
from agentsession.domain.text import paragraphs
from agentsession.ports import ForgeError
from agentsession.session import prompts
from agentsession.session.context import SessionContext
from agentsession.session.forge import fetch_issue

_CHECKS_PER_MESSAGE = 30
_LOGS_PER_MESSAGE = 5


async def compose_delivery(effect: Deliver, context: SessionContext) -> Delivery:
    messages = effect.messages
    answer = next((message for message in messages if message.answer), None)
    return Delivery(
        ledger=effect.ledger,
        brief=await _brief(context) if effect.with_brief else "",
        text=paragraphs(*(message.text for message in messages), await _reactions(effect, context)),
        interrupt=any(message.interrupt for message in messages),
        request=answer.request if answer else None,
        answer=answer.answer if answer else None,
    )


async def _brief(context: SessionContext) -> str:
    # A session that intake made has the issue's text in its prompt already.
    issue = None if origin_of(context.session) else await fetch_issue(context)
    return prompts.brief(context.session, context.project.policy.spec, issue)


async def _reactions(effect: Deliver, context: SessionContext) -> str:
    """The text for the reactions that the delivery's ledger names."""
    names, pr, status = effect.ledger.reactions, effect.pull_request, context.session.status
    parts = []
    if pr and Reaction.CI_FAILED in names:
        parts.append(await _failed_checks(pr, context))
    if effect.feedback:
        parts.append(prompts.review(effect.feedback))
    if parts:
        parts.insert(0, prompts.QUOTED)
    if pr and Reaction.MERGE_CONFLICTS in names:
        parts.append(prompts.conflicts(pr.base_branch))
    if status.work and Reaction.AGENT_IDLE in names:
        # While background work runs, it may still commit the changed files.
        parts.append(prompts.unsaved(status.work.replace(uncommitted="") if status.mid_turn else status.work))
    return context.project.redact(paragraphs(*parts))


async def _failed_checks(pr: PullRequest, context: SessionContext) -> str:
    failed = [check for check in pr.checks if check.state == CheckState.FAILED][:_CHECKS_PER_MESSAGE]
    logs = await asyncio.gather(*(_log_excerpt(check, context) for check in failed[:_LOGS_PER_MESSAGE]))
    return prompts.failed_checks(failed, dict(zip(failed, logs, strict=False)))


async def _log_excerpt(check: Check, context: SessionContext) -> str:
    """Returns "" if the log can't be fetched, because the check's name and link are still worth sending."""
    with suppress(ForgeError):
        return await context.forge.log_excerpt(check)
    return ""
