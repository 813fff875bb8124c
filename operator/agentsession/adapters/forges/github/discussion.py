"""Reads a pull request's reviews and comments."""

from datetime import datetime
from typing import Any

from agentsession.adapters.forges.calls import together
from agentsession.adapters.forges.github.graph import ACTOR, Graph, Paged, author_of
from agentsession.adapters.forges.reviews import Remark, Verdict
from agentsession.domain.base import Json

_SAID = f"id body url createdAt author {ACTOR}"
_COMMENTS = Paged("PullRequest", "comments", _SAID)
_REVIEWS = Paged("PullRequest", "reviews", f"{_SAID} state submittedAt commit {{ oid }}")
_INLINE = Paged("PullRequestReviewThread", "comments", f"{_SAID} state publishedAt")
_THREADS = Paged("PullRequest", "reviewThreads", f"id isResolved path line originalLine {_INLINE.page()}")
# Each thread that is asked for costs as much as a whole list, whether or not it exists.
DISCUSSION = f"{_COMMENTS.page()} {_REVIEWS.page()} {_THREADS.page(7)}"

_VERDICTS = {
    "APPROVED": Verdict.APPROVES,
    "CHANGES_REQUESTED": Verdict.REQUESTS_CHANGES,
    "DISMISSED": Verdict.DISMISSED,
}


async def remarks_on(graph: Graph, pull: Json) -> list[Remark]:
    """Leaves out what is PENDING: the token's owner can see their own drafts."""
    comments, reviews, threads = await together(
        graph.whole(paged, pull) for paged in (_COMMENTS, _REVIEWS, _THREADS)
    )
    remarks = [_remark(each, each["createdAt"]) for each in comments]
    remarks += [
        _remark(
            review,
            review["submittedAt"],
            verdict=_VERDICTS.get(review["state"]),
            commit=review["commit"]["oid"] if review["commit"] else "",
        )
        for review in reviews
        if review["state"] != "PENDING"
    ]
    for thread in threads:
        # A thread has no line once its part of the diff has changed.
        line = thread["line"] or thread["originalLine"]
        remarks += [
            _remark(each, each["publishedAt"], path=thread["path"], line=line, resolved=thread["isResolved"])
            for each in await graph.whole(_INLINE, thread)
            if each["state"] != "PENDING"
        ]
    return remarks


def _remark(said: Json, at: str | None, **more: Any) -> Remark:
    when = datetime.fromisoformat(at or said["createdAt"])
    return Remark(said["id"], author_of(said["author"]), when, said["body"], said["url"], **more)
