"""Reads a pull request's reviews and comments."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from agentsession.adapters.forges.api import Api
from agentsession.adapters.forges.calls import together
from agentsession.adapters.forges.gitea.access import author_of
from agentsession.adapters.forges.people import People
from agentsession.adapters.forges.reviews import Discussion, Remark, Verdict, weigh
from agentsession.domain.base import Json

_VERDICTS = {"APPROVED": Verdict.APPROVES, "REQUEST_CHANGES": Verdict.REQUESTS_CHANGES}

Inline = Mapping[tuple[int, str, int], Mapping[int, Remark]]
"""Comments on lines, by their review as it then stood, and by id. Each review's take a request."""


@dataclass(frozen=True, slots=True)
class Reviews:
    discussion: Discussion
    awaited: bool
    """Someone was asked for a review and has not given it."""
    approvals: int
    """Those that count towards a branch's protection."""
    stale_approvals: int
    inline: Inline

    @property
    def size(self) -> int:
        """Roughly, in bytes."""
        remarks = (remark for found in self.inline.values() for remark in found.values())
        return self.discussion.size + sum(500 + len(remark.body) for remark in remarks)


async def read_reviews(api: Api, people: People, number: int, earlier: Inline) -> Reviews:
    url = f"{api.repo}/pulls/{number}/reviews"
    reviews, comments = await together([api.every(url), api.get(f"{api.repo}/issues/{number}/comments")])
    reviews.sort(key=lambda each: each["id"])
    submitted = [each for each in reviews if each["state"] in (*_VERDICTS, "COMMENT")]
    latest = {author_of(each): each for each in submitted if each["state"] in _VERDICTS}
    remarks = [_remark("comment", each, each["created_at"]) for each in comments]
    for review in submitted:
        # Gitea also calls a review dismissed when its author gives a newer one.
        dismissed = review["dismissed"] and review is latest.get(author_of(review))
        verdict = Verdict.DISMISSED if dismissed else _VERDICTS.get(review["state"])
        remarks.append(
            _remark("review", review, review["submitted_at"], verdict=verdict, commit=review["commit_id"])
        )

    versions = [(r["id"], r["updated_at"], r["comments_count"]) for r in submitted if r["comments_count"]]
    new = [version for version in versions if version not in earlier]
    lists = await together(api.get(f"{url}/{review_id}/comments") for review_id, *_ in new)
    known = {**earlier, **dict(zip(new, map(_inline, lists), strict=True))}
    inline = {version: known[version] for version in versions}
    by_id = {key: remark for found in inline.values() for key, remark in found.items()}
    remarks += [by_id[key] for key in sorted(by_id)]
    approvals = [
        r for r in latest.values() if r["state"] == "APPROVED" and r["official"] and not r["dismissed"]
    ]
    return Reviews(
        await weigh(remarks, people),
        awaited=any(each["state"] == "REQUEST_REVIEW" and not each["dismissed"] for each in reviews),
        approvals=len(approvals),
        stale_approvals=sum(each["stale"] for each in approvals),
        inline=inline,
    )


def _inline(comments: list[Json]) -> dict[int, Remark]:
    """A thread is the comments of one review on one line, and its first holds the mark."""
    resolved = {_place(each) for each in comments if each["resolver"]}
    return {
        each["id"]: _remark(
            "inline",
            each,
            each["created_at"],
            path=each["path"],
            line=each["position"] or each["original_position"] or None,
            resolved=_place(each) in resolved,
        )
        for each in comments
    }


def _place(comment: Json) -> tuple[object, ...]:
    return comment["path"], comment["position"], comment["original_position"]


def _remark(kind: str, item: Json, at: str, **more: Any) -> Remark:
    when = datetime.fromisoformat(at)
    return Remark(f"{kind}-{item['id']}", author_of(item), when, item["body"], item["html_url"], **more)
