"""Reads a pull request's reviews and comments."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from agentsession.adapters.forges.api import ForgeApi
from agentsession.adapters.forges.concurrency import gather_or_cancel
from agentsession.adapters.forges.discussion import Discussion, Remark, ReviewVerdict, summarize_discussion
from agentsession.adapters.forges.gitea.write_access import author_of
from agentsession.adapters.forges.permissions import AuthorPermissions
from agentsession.domain.base import Json

_VERDICTS = {"APPROVED": ReviewVerdict.APPROVES, "REQUEST_CHANGES": ReviewVerdict.REQUESTS_CHANGES}

InlineComments = Mapping[tuple[int, str, int], Mapping[int, Remark]]
"""Comments on lines, by review (id, update time, comment count) and then by comment id.

They are cached because each review's comments cost a request.
"""


@dataclass(frozen=True, slots=True)
class GiteaReviews:
    discussion: Discussion
    review_requested: bool
    """Someone was asked for a review and has not given it."""
    approvals: int
    """The approvals that count towards branch protection."""
    stale_approvals: int
    inline: InlineComments

    @property
    def size(self) -> int:
        """The approximate size in bytes, for the cache."""
        remarks = (remark for found in self.inline.values() for remark in found.values())
        return self.discussion.size + sum(500 + len(remark.body) for remark in remarks)


async def read_reviews(
    api: ForgeApi, permissions: AuthorPermissions, number: int, earlier: InlineComments
) -> GiteaReviews:
    """Reads the discussion, and reuses the inline comments in `earlier` for reviews that are unchanged."""
    url = f"{api.repo}/pulls/{number}/reviews"
    reviews, comments = await gather_or_cancel(
        [api.get_all(url), api.get(f"{api.repo}/issues/{number}/comments")]
    )
    reviews.sort(key=lambda each: each["id"])
    submitted = [each for each in reviews if each["state"] in (*_VERDICTS, "COMMENT")]
    latest = {author_of(each): each for each in submitted if each["state"] in _VERDICTS}
    remarks = [_remark("comment", each, each["created_at"]) for each in comments]
    for review in submitted:
        # Gitea also marks a review as dismissed when its author submits a newer one.
        dismissed = review["dismissed"] and review is latest.get(author_of(review))
        verdict = ReviewVerdict.DISMISSED if dismissed else _VERDICTS.get(review["state"])
        remarks.append(
            _remark("review", review, review["submitted_at"], verdict=verdict, commit=review["commit_id"])
        )

    versions = [(r["id"], r["updated_at"], r["comments_count"]) for r in submitted if r["comments_count"]]
    new = [version for version in versions if version not in earlier]
    lists = await gather_or_cancel(api.get(f"{url}/{review_id}/comments") for review_id, *_ in new)
    known = {**earlier, **dict(zip(new, map(_inline_remarks, lists), strict=True))}
    inline = {version: known[version] for version in versions}
    by_id = {key: remark for found in inline.values() for key, remark in found.items()}
    remarks += [by_id[key] for key in sorted(by_id)]
    approvals = [
        r for r in latest.values() if r["state"] == "APPROVED" and r["official"] and not r["dismissed"]
    ]
    return GiteaReviews(
        await summarize_discussion(remarks, permissions),
        review_requested=any(each["state"] == "REQUEST_REVIEW" and not each["dismissed"] for each in reviews),
        approvals=len(approvals),
        stale_approvals=sum(each["stale"] for each in approvals),
        inline=inline,
    )


def _inline_remarks(comments: list[Json]) -> dict[int, Remark]:
    """Converts one review's inline comments.

    Its comments on the same line form a thread, and Gitea marks only the first of them as resolved.
    """
    resolved = {_position(each) for each in comments if each["resolver"]}
    return {
        each["id"]: _remark(
            "inline",
            each,
            each["created_at"],
            path=each["path"],
            line=each["position"] or each["original_position"] or None,
            resolved=_position(each) in resolved,
        )
        for each in comments
    }


def _position(comment: Json) -> tuple[object, ...]:
    return comment["path"], comment["position"], comment["original_position"]


def _remark(kind: str, item: Json, at: str, **more: Any) -> Remark:
    when = datetime.fromisoformat(at)
    return Remark(f"{kind}-{item['id']}", author_of(item), when, item["body"], **more)
