"""Reads many pull requests from GitHub for few points.

It fetches a summary of each, and the detail only if the summary shows a change.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from agentsession.adapters.forges.api import ForgeApi, RequestRefusedError
from agentsession.adapters.forges.concurrency import drop_refused, gather_by_key, raise_if_refused
from agentsession.adapters.forges.discussion import Discussion, summarize_discussion
from agentsession.adapters.forges.fingerprint_cache import CachedDetail, FingerprintCache
from agentsession.adapters.forges.github.checks import CONTEXTS, GitHubChecks
from agentsession.adapters.forges.github.discussion import read_remarks
from agentsession.adapters.forges.github.graphql import GraphQLClient, PagedList, Selection
from agentsession.adapters.forges.github.pull_queries import (
    DETAIL,
    SUMMARY,
    SUMMARY_WITH_COUNTS,
    PullFingerprint,
    PullQuery,
)
from agentsession.adapters.forges.permissions import AuthorPermissions
from agentsession.domain.base import Json
from agentsession.domain.forge import Check, Lookup, PullRequest, opened_for
from agentsession.domain.states import PrState

_DETAIL_SECONDS = 1800
_FEW_RUNS = 20
_PULLS_OF_BRANCH = PagedList(
    "Repository",
    "pullRequests",
    "number state isCrossRepository",
    filters="headRefName: $key, orderBy: {field: CREATED_AT, direction: DESC}",
)


@dataclass(frozen=True, slots=True)
class _Detail:
    opened_for: str
    checks: tuple[Check, ...] = ()
    runs: int = 0
    """The number of check runs, including those that a newer run replaced."""
    review_requested: bool = False
    discussion: Discussion = Discussion(False, frozenset(), ())  # noqa: RUF009 (it is frozen)


_Cached = CachedDetail[PullFingerprint, _Detail]


class GitHubPullReader:
    def __init__(
        self, api: ForgeApi, graphql: GraphQLClient, permissions: AuthorPermissions, checks: GitHubChecks
    ) -> None:
        self._api = api
        self._graphql = graphql
        self._permissions = permissions
        self._checks = checks
        self._details: FingerprintCache[PullFingerprint, _Detail] = FingerprintCache(
            _DETAIL_SECONDS, lambda detail: detail.discussion.size + 500 * len(detail.checks)
        )

    async def read(self, lookups: Sequence[Lookup], *, fresh: bool) -> Mapping[Lookup, PullRequest | None]:
        if fresh:
            self._permissions.clear_cache()
            self._checks.clear_required()
        branches = {lookup.branch for lookup in lookups if lookup.number is None}
        listed = await self._graphql.select_many(
            {branch: Selection(_PULLS_OF_BRANCH.page(20), branch) for branch in branches}
        )
        found = await gather_by_key(
            branches, lambda branch: self._pick_number(branch, raise_if_refused(listed[branch]))
        )
        numbers = {lookup: lookup.number or found[lookup.branch] for lookup in lookups}
        pulls = await self._read({number for number in numbers.values() if isinstance(number, int)}, fresh)
        return drop_refused({lookup: pulls[n] if isinstance(n, int) else n for lookup, n in numbers.items()})

    async def open_number(self, branch: str) -> int | None:
        listed = await self._graphql.select(Selection(_PULLS_OF_BRANCH.page(), branch))
        return await self._pick_number(branch, listed, only_open=True)

    async def _pick_number(self, branch: str, listed: Json, *, only_open: bool = False) -> int | None:
        """Returns the number of the branch's open pull request, or else of its newest ended one.

        It skips those from forks, whose branches can have the same name.
        """
        repository = {"id": self._graphql.repository_id, _PULLS_OF_BRANCH.name: listed}
        pulls = await self._graphql.all_nodes(_PULLS_OF_BRANCH, repository, branch)
        ours = [(pull["state"] == "OPEN", pull["number"]) for pull in pulls if not pull["isCrossRepository"]]
        is_open, number = max(ours, default=(False, None))
        return number if is_open or not only_open else None

    async def _read(
        self, numbers: set[int], fresh: bool
    ) -> dict[int, PullRequest | RequestRefusedError | None]:
        known = {} if fresh else {n: cached for n in numbers if (cached := self._details.entry(n))}
        began = self._api.now
        answers = await self._query({number: _query_for(known.get(number)) for number in sorted(numbers)})
        later = self._api.now
        again = {n: DETAIL for n, cached in known.items() if _needs_detail(answers[n], cached.fingerprint)}
        answers |= await self._query(again)

        async def describe(number: int) -> PullRequest | None:
            if (pull := raise_if_refused(answers[number])) is None:
                return None
            cached, fingerprint = known.get(number), PullFingerprint.of(pull)
            if cached and fingerprint.has_same_discussion(cached.fingerprint):
                detail = await self._update_checks(cached, pull, fingerprint)
            else:
                detail = await self._parse_detail(pull, fingerprint, later if number in again else began)
            return await self._describe(pull, detail)

        return await gather_by_key(numbers, describe)

    async def _query(self, queries: Mapping[int, PullQuery]) -> dict[int, Any]:
        return await self._graphql.select_many(
            {number: query.for_number(number) for number, query in queries.items()}
        )

    async def _update_checks(self, cached: _Cached, pull: Json, fingerprint: PullFingerprint) -> _Detail:
        detail = (
            await self._with_checks(cached.detail, pull) if "statusCheckRollup" in pull else cached.detail
        )
        if fingerprint.head != cached.fingerprint.head:
            # The push may hide an edited comment, so make the next poll fetch the detail.
            self._details.invalidate(pull["number"])
        elif self._details.entry(pull["number"]) is not cached:
            pass  # A fresh read has replaced the entry meanwhile, and is newer.
        elif (fingerprint, detail) != (cached.fingerprint, cached.detail):
            self._details.put(pull["number"], fingerprint, detail, derived_from=cached)
        return detail

    async def _parse_detail(self, pull: Json, fingerprint: PullFingerprint, asked_at: datetime) -> _Detail:
        detail = _Detail(opened_for(pull["body"]))
        if pull["state"] == "OPEN":
            detail = replace(
                await self._with_checks(detail, pull),
                review_requested=pull["reviewRequests"]["totalCount"] > 0,
                discussion=await summarize_discussion(
                    await read_remarks(self._graphql, pull), self._permissions
                ),
            )
        if self._api.is_final(pull["updatedAt"], as_of=asked_at):
            self._details.put(pull["number"], fingerprint, detail)
        else:
            self._details.invalidate(pull["number"])
        return detail

    async def _with_checks(self, detail: _Detail, pull: Json) -> _Detail:
        rollup = pull["statusCheckRollup"]
        runs = await self._graphql.all_nodes(CONTEXTS, rollup) if rollup else []
        return replace(detail, checks=await self._checks.from_contexts(runs), runs=len(runs))

    async def _describe(self, pull: Json, detail: _Detail) -> PullRequest:
        summary = PullRequest(
            number=pull["number"],
            url=pull["url"],
            state=PrState(pull["state"].lower()),
            head_sha=pull["headRefOid"],
            # `baseRefOid` doesn't follow the branch.
            base_sha=pull["baseRef"]["target"]["oid"] if pull["baseRef"] else pull["baseRefOid"],
            base_branch=pull["baseRefName"],
            opened_for=detail.opened_for,
            draft=pull["isDraft"],
        )
        if summary.state is not PrState.OPEN:
            return summary
        required = await self._checks.required(summary.base_branch)
        return replace(
            summary,
            conflicts={"CONFLICTING": True, "MERGEABLE": False}.get(pull["mergeable"]),
            checks=detail.checks,
            required_check_missing=not required <= {check.name for check in detail.checks},
            changes_requested=detail.discussion.changes_requested,
            approved_commits=detail.discussion.approved_commits,
            review_required=detail.review_requested or pull["reviewDecision"] == "REVIEW_REQUIRED",
            merge_blocked=pull["mergeStateStatus"] in ("BLOCKED", "BEHIND"),
            feedback=detail.discussion.feedback,
        )


def _query_for(cached: _Cached | None) -> PullQuery:
    if cached is None:
        return DETAIL
    return SUMMARY if cached.detail.runs <= _FEW_RUNS else SUMMARY_WITH_COUNTS


def _needs_detail(summary: Json | RequestRefusedError | None, earlier: PullFingerprint) -> bool:
    if not isinstance(summary, dict):
        return False
    current = PullFingerprint.of(summary)
    return not current.has_same_discussion(earlier) or current.check_counts not in (
        None,
        earlier.check_counts,
    )
