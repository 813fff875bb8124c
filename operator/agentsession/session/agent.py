"""Makes a delivery for the agent: first it fetches what is needed from the forge, then it writes the text."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

from agentsession.decide.project.intake import origin_of
from agentsession.domain.effects import Deliver
from agentsession.domain.forge import Check, CheckState, Issue
from agentsession.domain.protocol.link import Delivery
from agentsession.domain.states import Reaction
from agentsession.domain.text import paragraphs
from agentsession.ports import ForgeError
from agentsession.session import prompts
from agentsession.session.context import SessionContext
from agentsession.session.forge import fetch_issue

_CHECKS_PER_MESSAGE = 30
_LOGS_PER_MESSAGE = 5


@dataclass(frozen=True, slots=True)
class Fetched:
    issue: Issue | None
    logs: Mapping[tuple[str, str], str]
    """Excerpts of the failed checks' logs, by each check's name and run."""


async def fetch_for_delivery(effect: Deliver, context: SessionContext) -> Fetched:
    """Fetches the issue for a brief, and the logs of failed checks. A log can take many seconds."""
    # A session that intake made has the issue's text in its prompt already.
    issue = await fetch_issue(context) if effect.with_brief and not origin_of(context.session) else None
    checks = _failed_checks(effect)[:_LOGS_PER_MESSAGE]
    logs = await asyncio.gather(*(_log_excerpt(check, context) for check in checks))
    return Fetched(issue, {(check.name, check.run_id): log for check, log in zip(checks, logs, strict=True)})


def compose_delivery(effect: Deliver, fetched: Fetched, context: SessionContext) -> Delivery:
    messages = effect.messages
    answer = next((message for message in messages if message.answer), None)
    return Delivery(
        ledger=effect.ledger,
        brief=prompts.brief(context.session, context.project.policy.spec, fetched.issue)
        if effect.with_brief
        else "",
        text=paragraphs(*(message.text for message in messages), _reactions(effect, fetched, context)),
        interrupt=any(message.interrupt for message in messages),
        request=answer.request if answer else None,
        answer=answer.answer if answer else None,
    )


def _reactions(effect: Deliver, fetched: Fetched, context: SessionContext) -> str:
    """The text for the reactions that the delivery's ledger names."""
    names, pr, status = effect.ledger.reactions, effect.pull_request, context.session.status
    parts = []
    if failed := _failed_checks(effect):
        logs = {check: fetched.logs.get((check.name, check.run_id), "") for check in failed}
        parts.append(prompts.failed_checks(failed, logs))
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


def _failed_checks(effect: Deliver) -> list[Check]:
    pr = effect.pull_request if Reaction.CI_FAILED in effect.ledger.reactions else None
    return (
        [check for check in pr.checks if check.state == CheckState.FAILED][:_CHECKS_PER_MESSAGE] if pr else []
    )


async def _log_excerpt(check: Check, context: SessionContext) -> str:
    """Returns "" if the log can't be fetched, because the check's name and link are still worth sending."""
    with suppress(ForgeError):
        return await context.forge.log_excerpt(check)
    return ""
