"""Carries out a decision's slow errands: to the agent, to the forge and to people."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import assert_never

from agentsession.decide.project.intake import origin_of
from agentsession.domain import decision
from agentsession.domain.facts import ForgeRead
from agentsession.domain.forge import Check, CheckState, Issue, Lookup
from agentsession.domain.protocol.link import Delivery
from agentsession.domain.resources.project import ForgeType, ProjectSpec
from agentsession.domain.resources.session import AgentSession
from agentsession.domain.resources.status import Notice
from agentsession.domain.states import Reaction
from agentsession.domain.text import Redactor, paragraphs
from agentsession.ports import Forge, ForgeError, Observer, PortError, Ports
from agentsession.session import prompts
from agentsession.session.proposal import propose

_CHECKS_PER_MESSAGE = 30
_LOGS_PER_MESSAGE = 5


@dataclass(frozen=True, slots=True)
class Courier:
    ports: Ports
    observer: Observer
    session: AgentSession
    project: ProjectSpec
    connected_forge: Forge | None
    receivers: Sequence[str]
    redact: Redactor

    @property
    def forge(self) -> Forge:
        if self.connected_forge is None:
            raise ForgeError(
                f"The forge can't be used: see `kubectl describe agp {self.session.spec.project}`"
            )
        return self.connected_forge

    async def run(self, errand: decision.Effect) -> None:
        key = self.session.key
        match errand:
            case decision.Deliver():
                await self.ports.messenger.send(key, await self._compose(errand))
            case decision.SendGuidance(guidance):
                await self.ports.messenger.send(key, guidance)
            case decision.OpenPullRequest(base_branch):
                new = propose(self.session, self.project, base_branch, await self._issue(), self.redact)
                await self._read_back(await self.forge.open(new))
            case decision.MergePullRequest(number, head_sha):
                await self.forge.merge(number, head_sha, self.project.pull_request.merge_method)
                await self._read_back(number)
            case decision.GrowClaim(claim, size):
                self.observer.saw_claim(key, await self.ports.workspace.grow(key, claim, size))
            case decision.PostNotice(notice):
                await self._post(notice)
                self.observer.saw_arrival(key, notice.id)
            case _ as unreachable:
                assert_never(unreachable)

    async def _compose(self, errand: decision.Deliver) -> Delivery:
        messages = errand.messages
        answer = next((message for message in messages if message.answer), None)
        return Delivery(
            ledger=errand.ledger,
            brief=await self._brief() if errand.with_brief else "",
            text=paragraphs(*(message.text for message in messages), await self._reactions(errand)),
            interrupt=any(message.interrupt for message in messages),
            request=answer.request if answer else None,
            answer=answer.answer if answer else None,
        )

    async def _brief(self) -> str:
        """The prompt of a session that intake made has the issue's text already."""
        issue = None if origin_of(self.session) else await self._issue()
        return prompts.brief(self.session, self.project, issue)

    async def _reactions(self, errand: decision.Deliver) -> str:
        names, pr, work = errand.ledger.reactions, errand.pull_request, self.session.status.work
        parts = []
        if pr and Reaction.CI_FAILED in names:
            failed = [check for check in pr.checks if check.state == CheckState.FAILED][:_CHECKS_PER_MESSAGE]
            logs = await asyncio.gather(*map(self._log, failed[:_LOGS_PER_MESSAGE]))
            parts.append(prompts.failed_checks(failed, dict(zip(failed, logs, strict=False))))
        if errand.feedback:
            parts.append(prompts.review(errand.feedback))
        if parts:
            parts.insert(0, prompts.QUOTED)
        if pr and Reaction.MERGE_CONFLICTS in names:
            parts.append(prompts.conflicts(pr.base_branch))
        if work and Reaction.AGENT_IDLE in names:
            # What is uncommitted while background work runs is not left over yet.
            parts.append(
                prompts.unsaved(work.replace(uncommitted="") if self.session.status.mid_turn else work)
            )
        return self.redact(paragraphs(*parts))

    async def _log(self, check: Check) -> str:
        """The check's name and link are worth sending even if its log can't be had."""
        with suppress(ForgeError):
            return await self.forge.log_excerpt(check)
        return ""

    async def _issue(self) -> Issue | None:
        if origin := origin_of(self.session):  # Nobody has vouched for what the issue says now.
            return Issue(origin.issue, origin.title, "", origin.url)
        number = self.session.spec.issue_number
        if number is None or self.project.forge_type == ForgeType.NONE:
            return None
        return await self.forge.issue(number)

    async def _read_back(self, number: int) -> None:
        began_at, lookup = self.ports.now(), Lookup(self.session.branch, number)
        found = (await self.forge.read([lookup], fresh=True)).get(lookup)
        if found is None:
            raise ForgeError(f"The forge does not show pull request #{number} yet")
        self.observer.saw_forge(self.session.key, ForgeRead(found, began_at, self.ports.now()), awaited=True)

    async def _post(self, notice: Notice) -> None:
        text, number = self.redact(notice.text), self.session.status.pr.number
        if notice.to == "pull-request" and number is not None:
            await self.forge.comment(number, notice.id, text)
        elif self.receivers:
            await self.ports.notifier.notify(self.receivers, notice.id, self.redact(notice.title), text)
        else:
            raise PortError("The project's notify Secret names no receiver")
