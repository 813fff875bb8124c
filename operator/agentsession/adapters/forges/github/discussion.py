"""Reads a pull request's reviews and comments."""

from datetime import datetime
from typing import Any

from agentsession.adapters.forges.concurrency import gather_or_cancel
from agentsession.adapters.forges.discussion import Remark, ReviewVerdict
from agentsession.adapters.forges.github.graphql import ACTOR, GraphQLClient, PagedList, author_of
from agentsession.domain.base import Json

_REMARK_FIELDS = f"id body createdAt author {ACTOR}"
_COMMENTS = PagedList("PullRequest", "comments", _REMARK_FIELDS)
_REVIEWS = PagedList("PullRequest", "reviews", f"{_REMARK_FIELDS} state submittedAt commit {{ oid }}")
_INLINE = PagedList("PullRequestReviewThread", "comments", f"{_REMARK_FIELDS} state publishedAt")
_THREADS = PagedList("PullRequest", "reviewThreads", f"id isResolved path line originalLine {_INLINE.page()}")
# Each requested thread costs as many points as a whole list, even if it doesn't exist. So ask for few.
DISCUSSION = f"{_COMMENTS.page()} {_REVIEWS.page()} {_THREADS.page(7)}"

_VERDICTS = {
    "APPROVED": ReviewVerdict.APPROVES,
    "CHANGES_REQUESTED": ReviewVerdict.REQUESTS_CHANGES,
    "DISMISSED": ReviewVerdict.DISMISSED,
}


async def read_remarks(graphql: GraphQLClient, pull: Json) -> list[Remark]:
    """Returns the submitted reviews and comments.

    It skips drafts (PENDING), which the token's owner can see if they are their own.
    """
    comments, reviews, threads = await gather_or_cancel(
        graphql.all_nodes(paged, pull) for paged in (_COMMENTS, _REVIEWS, _THREADS)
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
            for each in await graphql.all_nodes(_INLINE, thread)
            if each["state"] != "PENDING"
        ]
    return remarks


def _remark(node: Json, at: str | None, **more: Any) -> Remark:
    when = datetime.fromisoformat(at or node["createdAt"])
    return Remark(node["id"], author_of(node["author"]), when, node["body"], **more)
