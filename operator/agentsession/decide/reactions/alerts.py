"""The reactions that only notify people, such as `agent-stuck`. Each does so once per occasion."""

from collections.abc import Iterator
from typing import NamedTuple

from agentsession.decide.ending import auto_merge, is_at_rest, is_complete, is_ready_to_merge
from agentsession.decide.pulls.pull_request import current_read
from agentsession.decide.reactions.budgets import record_of, with_record
from agentsession.decide.reactions.responses import notify_once
from agentsession.decide.situation import Situation
from agentsession.domain.effects import Deliver, MergePullRequest
from agentsession.domain.states import FAILED_ENDS, PrState, Reaction, Reason, SessionState
from agentsession.domain.text import digest


class Alert(NamedTuple):
    reaction: Reaction
    occasion: str
    message: str
    command: str = "show {}"


def send_alerts(s: Situation) -> Situation:
    for each in (*_about_the_agent(s), *_about_the_pull_request(s)):
        s = notify_once(s, *each)
    if not is_complete(s):
        return s
    name, occasion = Reaction.ALL_COMPLETE, str(s.status.delivered.count)
    if s.facts.others_unfinished or s.status.delivered.count == 0:
        # Record the occasion as handled, so that only the last session to complete notifies.
        return with_record(s, name, record_of(s, name).replace(occasion=occasion))
    return notify_once(s, name, occasion, f"Every session of project {s.spec.project} is complete", "show {}")


def _about_the_agent(s: Situation) -> Iterator[Alert]:
    axis, activity = s.session_axis, s.status.activity
    detail = f"({axis.reason})\n{axis.message or ''}"
    if axis.state == SessionState.STUCK:
        # A turn that is retried and blocked again is the same occasion, so people are told only once.
        blocked = activity is not None and activity.blocker == axis.reason
        occasion = (s.status.delivered.count, s.status.handled.epoch, axis.reason) if blocked else axis.since
        # Nobody is told of a block that a waiting message is about to lift.
        if not (blocked and any(isinstance(effect, Deliver) for effect in s.effects)):
            yield Alert(Reaction.AGENT_STUCK, digest(occasion), f"The agent is stuck {detail}")
    if axis.state == SessionState.NEEDS_INPUT and activity and (request := activity.request):
        message = f"The agent asks for permission\n{request.title}"
        yield Alert(Reaction.AGENT_NEEDS_INPUT, request.id, message, "answer {} allow")
    if axis.state == SessionState.TERMINATED and axis.reason in FAILED_ENDS:
        yield Alert(
            Reaction.AGENT_EXITED, digest(axis.since), f"The session has failed {detail}", "restore {}"
        )


def _about_the_pull_request(s: Situation) -> Iterator[Alert]:
    pr = s.status.pr
    if (
        pr.state == PrState.CLOSED
        and s.status.delivered.count > 0
        and s.session_axis.reason == Reason.PR_CLOSED
    ):
        message = f"Pull request #{pr.number} was closed without a merge"
        yield Alert(Reaction.PR_CLOSED, digest(pr.number, pr.head_sha), message)
    if is_ready_to_merge(s) and (is_at_rest(s) or s.session_axis.state == SessionState.DONE):
        refusal = s.facts.failures.get(MergePullRequest)
        if refusal or (current_read(s) and not auto_merge(s)):
            message = f"Pull request #{pr.number} is ready to merge\n{refusal or ''}"
            yield Alert(Reaction.APPROVED_AND_GREEN, digest(pr.head_sha), message)
