"""What a forge knows, in words that are the same for every forge."""

import re
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum, auto
from typing import NamedTuple

from agentsession.domain.states import PrState

MAX_FEEDBACK = 1000
MAX_COMMENT = 8000
MAX_LOG_EXCERPT = 6000


def signature(identity: str) -> str:
    """Hidden at the end of a pull request's body."""
    return f"<!-- agentsession opened-for {identity} -->"


def opened_for(body: str | None) -> str:
    signed = re.findall(signature("([-a-z0-9.]+)"), body or "")
    return signed[-1] if signed else ""


class CheckState(StrEnum):
    FAILED = auto()
    PENDING = auto()
    """Also one that was cancelled, or that never ran."""
    PASSED = auto()
    """Also one that was skipped or neutral."""


@dataclass(frozen=True, slots=True)
class Check:
    """The newest run of one check on the head commit."""

    name: str
    state: CheckState
    run_id: str = ""
    description: str = ""
    url: str = ""


@dataclass(frozen=True, slots=True)
class Feedback:
    """A submitted review, one of its inline comments, or a comment on the conversation."""

    id: str
    author: str
    body: str
    is_bot: bool = False
    requests_changes: bool = False
    path: str | None = None
    line: int | None = None
    resolved: bool = False
    url: str = ""


@dataclass(frozen=True, slots=True)
class PullRequest:
    number: int
    url: str
    state: PrState
    head_sha: str
    base_sha: str = ""
    base_branch: str = ""
    opened_for: str = ""
    """The identity of the session whose signature its body has."""
    draft: bool = False
    conflicts: bool | None = None
    """None until the forge has given an answer that can be trusted."""
    checks: tuple[Check, ...] = ()
    required_check_missing: bool = False
    changes_requested: bool = False
    """The latest review of someone with write access asks for changes."""
    approved_commits: frozenset[str] = frozenset()
    """The commits named by the standing approvals of people with write access."""
    review_required: bool = False
    """A review that the repository requires, or that was asked of someone, is still to come."""
    merge_blocked: bool = False
    """The forge would refuse a merge for a reason of its own, such as a branch that is behind."""
    feedback: tuple[Feedback, ...] = ()
    """Oldest first, the newest MAX_FEEDBACK, each body clipped to MAX_COMMENT. Only from people with write
    access and the project's review bots; never our own comments, drafts, or approvals without words."""


class Lookup(NamedTuple):
    """A pull request by its number or, until that is known, by its branch."""

    branch: str
    number: int | None = None


@dataclass(frozen=True, slots=True)
class NewPullRequest:
    branch: str
    base_branch: str
    title: str
    body: str
    draft: bool = False
    labels: tuple[str, ...] = ()
    assignee: str | None = None


@dataclass(frozen=True, slots=True)
class Issue:
    number: int
    title: str
    body: str
    url: str


@dataclass(frozen=True, slots=True)
class LabelledIssue:
    """An open issue, and the latest time that it was given a label."""

    number: int
    url: str
    title: str
    body: str
    event_id: str
    """Differs each time the label is put on. Empty, like `labelled_by`, if the forge has no record of it."""
    labelled_at: datetime
    labelled_by: str
    labeller_can_write: bool
    text_trusted: bool
    """The title and body are as they stood when labelled, or only people with write access can have changed
    them since. If false, don't run it: labelling it again vouches for the text as it then is."""


@dataclass(frozen=True, slots=True)
class Hint:
    """What a webhook says is worth a look. Only the forge's own answer is believed."""

    numbers: frozenset[int] = frozenset()
    """Of pull requests."""
    branches: frozenset[str] = frozenset()
    """Head branches, or any branch that was pushed, which may be a base."""
    commits: frozenset[str] = frozenset()
    issues: bool = False
    checks_only: bool = False
    """Any read shows that, so the discussion need not be read again."""


@dataclass(frozen=True, slots=True)
class Quota:
    remaining: int
    limit: int
