"""Summarizes a pull request's reviews and comments: the state of its review, and the agent's feedback."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from enum import Enum, auto

from agentsession.adapters.forges.comment_marker import has_marker
from agentsession.adapters.forges.concurrency import gather_or_cancel
from agentsession.adapters.forges.permissions import Author, AuthorPermissions
from agentsession.domain.forge import MAX_COMMENT, MAX_FEEDBACK, Feedback
from agentsession.domain.text import clip


class ReviewVerdict(Enum):
    APPROVES = auto()
    REQUESTS_CHANGES = auto()
    DISMISSED = auto()


@dataclass(frozen=True, slots=True)
class Remark:
    """A submitted review or comment, by anyone."""

    id: str
    author: Author
    at: datetime
    body: str
    verdict: ReviewVerdict | None = None
    commit: str = ""
    path: str | None = None
    line: int | None = None
    resolved: bool = False


@dataclass(frozen=True, slots=True)
class Discussion:
    changes_requested: bool
    approved_commits: frozenset[str]
    feedback: tuple[Feedback, ...]

    @property
    def size(self) -> int:
        """The approximate size in bytes, for the cache."""
        return 1000 + sum(500 + len(each.body) for each in self.feedback)


async def summarize_discussion(remarks: Iterable[Remark], permissions: AuthorPermissions) -> Discussion:
    """Counts only the remarks of trusted authors, and leaves out the operator's own comments.

    Remarks are sorted by time, so pass those of the same second in the order in which they were made.
    """
    ordered = sorted(
        (each for each in remarks if each.verdict or not has_marker(each.body)), key=lambda r: r.at
    )
    authors = list({each.author for each in ordered})
    allowed = await gather_or_cancel(map(permissions.may_give_feedback, authors))
    trusted = {author for author, may in zip(authors, allowed, strict=True) if may}
    bots = {author for author in trusted if await permissions.is_listed_bot(author)}

    # A review that only comments doesn't replace its author's earlier verdict.
    latest = {each.author: each for each in ordered if each.verdict and each.author in trusted}
    human_reviews = [review for author, review in latest.items() if author not in bots]
    change_requests = {
        review.id for review in latest.values() if review.verdict is ReviewVerdict.REQUESTS_CHANGES
    }
    for_agent = [
        each
        for each in ordered
        if each.author in trusted
        and each.verdict is not ReviewVerdict.DISMISSED
        and (each.body.strip() or each.id in change_requests)
    ]
    return Discussion(
        changes_requested=any(review.id in change_requests for review in human_reviews),
        approved_commits=frozenset(r.commit for r in human_reviews if r.verdict is ReviewVerdict.APPROVES),
        feedback=tuple(
            Feedback(
                id=each.id,
                author=each.author.login,
                body=clip(each.body, MAX_COMMENT),
                is_bot=each.author in bots,
                requests_changes=each.id in change_requests,
                path=each.path,
                line=each.line,
                resolved=each.resolved,
            )
            for each in for_agent[-MAX_FEEDBACK:]
        ),
    )
