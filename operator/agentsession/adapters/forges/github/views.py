"""Three ways to ask about a pull request, and what a cheap one tells of the dear one.

A query costs a point whether it names one list or 149, so a poll should need only one query. An outline
brings the checks with it, and shows whether the discussion must be read again.
"""

from typing import NamedTuple, Self

import orjson

from agentsession.adapters.forges.github.checks import CONTEXTS
from agentsession.adapters.forges.github.discussion import DISCUSSION
from agentsession.adapters.forges.github.graph import Ask
from agentsession.domain.base import Json

_BASICS = """
  number url state isDraft headRefOid baseRefName baseRefOid baseRef { target { oid } }
  mergeable mergeStateStatus reviewDecision updatedAt totalCommentsCount
  lastSaid: timelineItems(last: 1, itemTypes: [
    ISSUE_COMMENT, PULL_REQUEST_REVIEW, REVIEW_DISMISSED_EVENT,
    REVIEW_REQUESTED_EVENT, REVIEW_REQUEST_REMOVED_EVENT
  ]) { nodes { ... on Node { id } ... on PullRequestReview { state } } }"""
_CHECKS = f"statusCheckRollup {{ id {CONTEXTS.page()} }}"
# Checks don't move `updatedAt`. Their counts show a second failure, and their ids a run that failed again.
_TALLY = """tally: statusCheckRollup { contexts(last: 100) {
  checkRunCountsByState { state count } statusContextCountsByState { state count }
  nodes { ... on CheckRun { id conclusion } ... on StatusContext { id createdAt } }
} }"""


class View(NamedTuple):
    name: str
    lists: int
    fields: str

    def of(self, number: int) -> Ask:
        fragment = f"fragment {self.name} on PullRequest {{ {self.fields} }}"
        return Ask(f"pullRequest(number: $key) {{ ...{self.name} }}", number, self.lists, fragment)


OUTLINE = View("outline", 2, f"{_BASICS} {_CHECKS}")
TALLIED = View("tallied", 2, f"{_BASICS} {_TALLY}")
"""For one with so many checks that a query for dozens like it might take GitHub too long."""
DETAIL = View(
    "detail",
    14,
    f"{_BASICS} {_CHECKS} {_TALLY} {DISCUSSION} id body reviewRequests(first: 1) {{ totalCount }}",
)


class Fingerprint(NamedTuple):
    said: int
    head: str
    updated_at: str
    tally: int | None

    @classmethod
    def of(cls, pull: Json) -> Self:
        said = _hash([pull["state"], pull["totalCommentsCount"], pull["lastSaid"]])
        tally = _hash(pull["tally"]) if "tally" in pull else None
        return cls(said, pull["headRefOid"], pull["updatedAt"], tally)

    def has_discussion_of(self, earlier: Self) -> bool:
        """A push explains why `updatedAt` moved, though it may hide an edit."""
        explained = self.updated_at == earlier.updated_at or self.head != earlier.head
        return explained and self.said == earlier.said


def _hash(value: object) -> int:
    return hash(orjson.dumps(value))
