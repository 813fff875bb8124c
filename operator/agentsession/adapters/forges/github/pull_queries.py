"""Three queries for a pull request, and the fingerprint that tells when the expensive one is needed.

A query costs one point whether it selects one list or 149, so a poll should need only one query. The summary
includes the checks, and shows whether the discussion must be read again.
"""

from typing import NamedTuple, Self

import orjson

from agentsession.adapters.forges.github.checks import CONTEXTS
from agentsession.adapters.forges.github.discussion import DISCUSSION
from agentsession.adapters.forges.github.graphql import Selection
from agentsession.domain.base import Json

_BASICS = """
  number url state isDraft headRefOid baseRefName baseRefOid baseRef { target { oid } }
  mergeable mergeStateStatus reviewDecision updatedAt totalCommentsCount
  lastActivity: timelineItems(last: 1, itemTypes: [
    ISSUE_COMMENT, PULL_REQUEST_REVIEW, REVIEW_DISMISSED_EVENT,
    REVIEW_REQUESTED_EVENT, REVIEW_REQUEST_REMOVED_EVENT
  ]) { nodes { ... on Node { id } ... on PullRequestReview { state } } }"""
_CHECKS = f"statusCheckRollup {{ id {CONTEXTS.page()} }}"
# Checks don't change `updatedAt`. The counts reveal a second failure, and the ids a rerun that failed again.
_CHECK_COUNTS = """checkCounts: statusCheckRollup { contexts(last: 100) {
  checkRunCountsByState { state count } statusContextCountsByState { state count }
  nodes { ... on CheckRun { id conclusion } ... on StatusContext { id createdAt } }
} }"""


class PullQuery(NamedTuple):
    name: str
    lists: int
    fields: str

    def for_number(self, number: int) -> Selection:
        fragment = f"fragment {self.name} on PullRequest {{ {self.fields} }}"
        return Selection(f"pullRequest(number: $key) {{ ...{self.name} }}", number, self.lists, fragment)


SUMMARY = PullQuery("summary", 2, f"{_BASICS} {_CHECKS}")
SUMMARY_WITH_COUNTS = PullQuery("counts", 2, f"{_BASICS} {_CHECK_COUNTS}")
"""For a pull request with many checks. Listing them in full for dozens of pull requests might time out."""
DETAIL = PullQuery(
    "detail",
    14,
    f"{_BASICS} {_CHECKS} {_CHECK_COUNTS} {DISCUSSION} id body reviewRequests(first: 1) {{ totalCount }}",
)


class PullFingerprint(NamedTuple):
    discussion: int
    head: str
    updated_at: str
    check_counts: int | None

    @classmethod
    def of(cls, pull: Json) -> Self:
        discussion = _hash([pull["state"], pull["totalCommentsCount"], pull["lastActivity"]])
        check_counts = _hash(pull["checkCounts"]) if "checkCounts" in pull else None
        return cls(discussion, pull["headRefOid"], pull["updatedAt"], check_counts)

    def has_same_discussion(self, earlier: Self) -> bool:
        """Returns whether the cached discussion can still be used.

        A changed `updatedAt` is ignored if there was a push, although the push may hide an edited comment.
        """
        explained = self.updated_at == earlier.updated_at or self.head != earlier.head
        return explained and self.discussion == earlier.discussion


def _hash(value: object) -> int:
    return hash(orjson.dumps(value))
