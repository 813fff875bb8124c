"""The conditions that the agent can be asked to mend. A new one is a function and a row."""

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

# Of people's comments in one message, and as many of bots'. A model's context must hold both, and the work.
_FEEDBACK_CHARACTERS = 60_000
_ATTRIBUTION = 60


@dataclass(frozen=True, slots=True)
class Matter:
    occasion: str
    words: str
    unsent: bool = True
    """There is something to tell the agent now."""
    for_people: bool = False
    """The agent can do nothing about it."""


class Absent(Enum):
    UNKNOWN = auto()
    """Nothing can be said, so nothing changes."""
    PENDING = auto()
    """It doesn't hold now, but has not been shown mended: the budget stays spent."""
    SETTLED = auto()


Finding = Matter | Absent


@lru_cache(maxsize=50_000)
def feedback_digest(feedback_id: str) -> str:
    return digest(feedback_id, length=8)


def unsent_feedback(s: Situation, pr: PullRequest, name: Reaction) -> list[Feedback]:
    """The oldest, as many as fit into a message."""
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


def _persisting(s: Situation, name: Reaction, occasion: str, words: str) -> Matter:
    """A turn that ends with the condition still there earns the next attempt."""
    return Matter(occasion, words, unsent=not s.status.mid_turn or record_of(s, name).occasion != occasion)


def _failed_checks(s: Situation, pr: PullRequest) -> Finding:
    failed = sorted((check.name, check.run_id) for check in pr.checks if check.state == CheckState.FAILED)
    if pull_request.lags(s) or not (failed or checks_passed(pr)):
        return Absent.PENDING
    if not failed:
        return Absent.SETTLED
    names = clip(", ".join(name for name, _ in failed), 150)
    return _persisting(s, Reaction.CI_FAILED, digest(pr.head_sha, failed), f"Checks fail: {names}")


def _conflicts(s: Situation, pr: PullRequest) -> Finding:
    if pull_request.lags(s) or pr.conflicts is None:
        return Absent.PENDING
    if not pr.conflicts:
        return Absent.SETTLED
    occasion = digest(pr.head_sha, pr.base_sha)
    return _persisting(s, Reaction.MERGE_CONFLICTS, occasion, "The pull request conflicts with its base")


def _feedback(name: Reaction, s: Situation, pr: PullRequest) -> Finding:
    every = _feedback_for(pr, name)
    unsent = bool(every) and any(_unsent(s, every))
    being_answered = s.status.mid_turn and name in s.status.delivered.reactions
    not_acted_on = (
        name == Reaction.CHANGES_REQUESTED and pr.changes_requested and record_of(s, name).head == s.work.head
    )
    if not (every and (unsent or being_answered or not_acted_on)):
        return Absent.SETTLED
    return Matter(feedback_digest(every[-1].id), f"A review by {every[-1].author} is open", unsent=unsent)


def _on_open(find: Callable[[Situation, PullRequest], Finding], s: Situation) -> Finding:
    if s.status.pr.state != PrState.OPEN:
        return Absent.SETTLED
    pr = pull_request.open_pull_request(s)
    return find(s, pr) if pr else Absent.UNKNOWN


def _idle_agent(s: Situation) -> Finding:
    turn, work = s.status.turn, s.work
    if turn is None or s.status.mid_cycle:
        return Absent.PENDING
    occasion = str(turn.number)
    wanted = not pull_request.has_ended(s) or pull_request.is_followed_up(s)
    if work.push == "rejected" and (wanted or s.status.pr.state == PrState.MERGED):
        return Matter(occasion, f"The agent's commits can't be pushed\n{work.push_error}")
    if s.status.mid_turn:  # Background work may still be editing, and may yet commit.
        return Absent.PENDING
    if work.uncommitted and wanted:
        return Matter(occasion, f"The agent left work that is not on its branch\n{work.uncommitted}")
    if has_nothing_to_show(s) and not s.spec.allow_empty:
        last_words = s.status.result.summary if s.status.result else ""
        return Matter(occasion, f"The agent stopped with nothing to show\n{last_words}", for_people=True)
    return Absent.SETTLED


def has_nothing_to_show(s: Situation) -> bool:
    never_shown = s.status.pr.state == PrState.NONE and s.status.pr.carries is None
    return s.status.turn is not None and s.work.commits == 0 and (never_shown or pull_request.is_empty(s))


MATTERS: dict[Reaction, Callable[[Situation], Finding]] = {
    Reaction.CI_FAILED: partial(_on_open, _failed_checks),
    Reaction.CHANGES_REQUESTED: partial(_on_open, partial(_feedback, Reaction.CHANGES_REQUESTED)),
    Reaction.BOT_COMMENTS: partial(_on_open, partial(_feedback, Reaction.BOT_COMMENTS)),
    Reaction.MERGE_CONFLICTS: partial(_on_open, _conflicts),
    Reaction.AGENT_IDLE: _idle_agent,
}
