"""Pull requests, checks, reviews and issues, in a form that is the same for every forge."""

import re
from dataclasses import dataclass
from enum import StrEnum, auto
from typing import NamedTuple

from agentsession.domain.states import PrState

MAX_FEEDBACK = 1000
MAX_COMMENT = 8000
MAX_LOG_EXCERPT = 6000


def signature(identity: str) -> str:
    """Returns the hidden comment at the end of a pull request's body that names the session that opened
    it."""
    return f"<!-- agentsession opened-for {identity} -->"


def opened_for(body: str | None) -> str:
    """Returns the session identity from the last signature in a pull request's body, or "" if it has none."""
    signed = re.findall(signature("([-a-z0-9.]+)"), body or "")
    return signed[-1] if signed else ""


class CheckState(StrEnum):
    FAILED = auto()
    PENDING = auto()
    """Includes a check that was cancelled or that never ran."""
    PASSED = auto()
    """Includes a check that was skipped or neutral."""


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
    """A submitted review, one of its inline comments, or a general comment on the pull request."""

    id: str
    author: str
    body: str
    is_bot: bool = False
    requests_changes: bool = False
    path: str | None = None
    line: int | None = None
    resolved: bool = False


@dataclass(frozen=True, slots=True)
class PullRequest:
    number: int
    url: str
    state: PrState
    head_sha: str
    base_sha: str = ""
    base_branch: str = ""
    opened_for: str = ""
    """The identity of the session that opened it, from the signature in its body. Empty if there is none."""
    draft: bool = False
    conflicts: bool | None = None
    """Whether it conflicts with its base. None until the forge has given a reliable answer."""
    checks: tuple[Check, ...] = ()
    required_check_missing: bool = False
    changes_requested: bool = False
    """Whether the latest review by someone with write access asks for changes."""
    approved_commits: frozenset[str] = frozenset()
    """The commits that people with write access have approved, counting only approvals that still stand."""
    review_required: bool = False
    """Whether a review is outstanding that the repository requires, or that someone was asked for."""
    merge_blocked: bool = False
    """Whether the forge would refuse a merge for a reason of its own, such as an out-of-date branch."""
    feedback: tuple[Feedback, ...] = ()
    """The newest MAX_FEEDBACK reviews and comments, oldest first, each body clipped to MAX_COMMENT.

    Only those from people with write access and from the project's review bots are included. The operator's
    own comments, draft reviews and approvals without text are left out.
    """


class Lookup(NamedTuple):
    """Identifies a pull request to read: by its number if that is known, and otherwise by its branch."""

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
    """An open issue that has the intake label, with details of the last time that the label was added."""

    number: int
    url: str
    title: str
    body: str
    event_id: str
    """The id of the event that added the label, so it is new each time the label is added. If the forge has
    no record of that event, this and `labelled_by` are empty."""
    labelled_by: str
    labeller_can_write: bool
    text_trusted: bool
    """Whether the title and body are as they were when labelled, or can have been changed since only by
    people with write access. If false, no session may start. Adding the label again approves the text as it
    is then."""


@dataclass(frozen=True, slots=True)
class Hint:
    """What a webhook says may have changed. It only prompts a read of the forge, and is never taken as
    fact."""

    numbers: frozenset[int] = frozenset()
    """Pull request numbers."""
    branches: frozenset[str] = frozenset()
    """The head branches of pull requests, and any branch that was pushed, which may be a base branch."""
    commits: frozenset[str] = frozenset()
    issues: bool = False
    """Whether an issue has changed."""
    checks_only: bool = False
    """Whether only checks have changed. A routine read shows those, so cached reviews and comments will
    do."""


@dataclass(frozen=True, slots=True)
class Quota:
    """The forge's rate limit for the project's credential, and how much of it is left."""

    remaining: int
    limit: int
