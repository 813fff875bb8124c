"""The triggers: problems that the agent can be asked to fix, such as a failed check.

To add one, write a function and give it a row in `TRIGGERS`.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import Enum, auto
from functools import lru_cache, partial

from agentsession.decide.pulls import pull_request
from agentsession.decide.pulls.ladder import checks_passed
from agentsession.decide.reactions.budgets import record_of
from agentsession.decide.situation import Situation
from agentsession.domain.forge import CheckState, Feedback, PullRequest
from agentsession.domain.states import PrState, Reaction
from agentsession.domain.text import clip, digest, quote

# Most characters of human feedback in one message. Bots have the same allowance. A model's context must hold
# both, and the work as well.
_FEEDBACK_CHARACTERS = 60_000
# Roughly how many characters introduce each comment in the message.
_ATTRIBUTION = 60


@dataclass(frozen=True, slots=True)
class Triggered:
    """The problem exists now."""

    occasion: str
    """Identifies this occurrence, such as these failed checks on this commit."""
    message: str
    """Describes the problem to people."""
    should_send: bool = True
    """There is something to tell the agent now."""
    for_people: bool = False
    """The agent can't fix it, so people are notified instead."""


class NotTriggered(Enum):
    UNKNOWN = auto()
    """The forge has not been read, so the reaction's record stays as it is."""
    PENDING = auto()
    """The problem does not show now, but is not proved fixed. The budget is not reset."""
    SETTLED = auto()
    """The problem is gone, so the budget is reset."""


TriggerResult = Triggered | NotTriggered


@lru_cache(maxsize=50_000)
def feedback_digest(feedback_id: str) -> str:
    return digest(feedback_id, length=8)


def unsent_feedback(s: Situation, pr: PullRequest, name: Reaction) -> list[Feedback]:
    """Returns the oldest feedback that the agent has not been sent, as much as fits into one message."""
    fitting: list[Feedback] = []
    room = _FEEDBACK_CHARACTERS
    for each in _unsent(s, _feedback_for(pr, name)):
        room -= _ATTRIBUTION + len(each.path or "") + len(quote(each.body))
        if room < 0 and fitting:
            break
        fitting.append(each)
    return fitting


def _unsent(s: Situation, feedback: list[Feedback]) -> Iterator[Feedback]:
    delivered = set(s.status.delivered.feedback)
    return (each for each in feedback if feedback_digest(each.id) not in delivered)


def _feedback_for(pr: PullRequest, name: Reaction) -> list[Feedback]:
    return [each for each in pr.feedback if each.is_bot == (name == Reaction.BOT_COMMENTS)]


def _repeating(s: Situation, name: Reaction, occasion: str, message: str) -> Triggered:
    """Returns a trigger that is sent again whenever a turn ends without fixing the problem."""
    return Triggered(
        occasion, message, should_send=not s.status.mid_turn or record_of(s, name).occasion != occasion
    )


def _failed_checks(s: Situation, pr: PullRequest) -> TriggerResult:
    failed = sorted((check.name, check.run_id) for check in pr.checks if check.state == CheckState.FAILED)
    if pull_request.shows_older_commit(s) or not (failed or checks_passed(pr)):
        return NotTriggered.PENDING
    if not failed:
        return NotTriggered.SETTLED
    names = clip(", ".join(name for name, _ in failed), 150)
    return _repeating(s, Reaction.CI_FAILED, digest(pr.head_sha, failed), f"Checks fail: {names}")


def _conflicts(s: Situation, pr: PullRequest) -> TriggerResult:
    if pull_request.shows_older_commit(s) or pr.conflicts is None:
        return NotTriggered.PENDING
    if not pr.conflicts:
        return NotTriggered.SETTLED
    occasion = digest(pr.head_sha, pr.base_sha)
    return _repeating(s, Reaction.MERGE_CONFLICTS, occasion, "The pull request conflicts with its base")


def _feedback(name: Reaction, s: Situation, pr: PullRequest) -> TriggerResult:
    every = _feedback_for(pr, name)
    unsent = bool(every) and any(_unsent(s, every))
    being_answered = s.status.mid_turn and name in s.status.delivered.reactions
    not_acted_on = (
        name == Reaction.CHANGES_REQUESTED and pr.changes_requested and record_of(s, name).head == s.work.head
    )
    if not (every and (unsent or being_answered or not_acted_on)):
        return NotTriggered.SETTLED
    return Triggered(
        feedback_digest(every[-1].id),
        f"Feedback from {every[-1].author} has not been addressed",
        should_send=unsent,
    )


def _if_open(find: Callable[[Situation, PullRequest], TriggerResult], s: Situation) -> TriggerResult:
    if s.status.pr.state != PrState.OPEN:
        return NotTriggered.SETTLED
    pr = pull_request.latest_if_open(s)
    return find(s, pr) if pr else NotTriggered.UNKNOWN


def _unfinished_work(s: Situation) -> TriggerResult:
    """The `agent-idle` trigger: the agent stopped with a rejected push, uncommitted work, or no changes."""
    turn, work = s.status.turn, s.work
    if turn is None or s.status.mid_cycle:
        return NotTriggered.PENDING
    occasion = str(turn.number)
    work_still_matters = not pull_request.has_ended(s) or pull_request.has_follow_up(s)
    if work.push == "rejected" and (work_still_matters or s.status.pr.state == PrState.MERGED):
        return Triggered(occasion, f"The agent's commits can't be pushed\n{work.push_error}")
    if s.status.mid_turn:  # Background work may still be editing, and may yet commit.
        return NotTriggered.PENDING
    if work.uncommitted and work_still_matters:
        return Triggered(occasion, f"The agent left work that is not on its branch\n{work.uncommitted}")
    if has_no_changes(s) and not s.spec.allow_empty:
        last_words = s.status.result.summary if s.status.result else ""
        return Triggered(
            occasion, f"The agent stopped without making a change\n{last_words}", for_people=True
        )
    return NotTriggered.SETTLED


def has_no_changes(s: Situation) -> bool:
    """Whether the agent has had a turn, and its branch changes nothing."""
    never_shown = s.status.pr.state == PrState.NONE and s.status.pr.carries is None
    return s.status.turn is not None and s.work.commits == 0 and (never_shown or pull_request.is_empty(s))


TRIGGERS: dict[Reaction, Callable[[Situation], TriggerResult]] = {
    Reaction.CI_FAILED: partial(_if_open, _failed_checks),
    Reaction.CHANGES_REQUESTED: partial(_if_open, partial(_feedback, Reaction.CHANGES_REQUESTED)),
    Reaction.BOT_COMMENTS: partial(_if_open, partial(_feedback, Reaction.BOT_COMMENTS)),
    Reaction.MERGE_CONFLICTS: partial(_if_open, _conflicts),
    Reaction.AGENT_IDLE: _unfinished_work,
}
