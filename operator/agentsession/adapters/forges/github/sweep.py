"""Reads many pull requests for few points: an outline of each, and the detail only where that falls short."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from agentsession.adapters.forges.api import Api, RefusedError
from agentsession.adapters.forges.calls import apart, successes, unless_refused
from agentsession.adapters.forges.github.checks import CONTEXTS, Checks
from agentsession.adapters.forges.github.discussion import remarks_on
from agentsession.adapters.forges.github.graph import Ask, Graph, Paged
from agentsession.adapters.forges.github.views import DETAIL, OUTLINE, TALLIED, Fingerprint, View
from agentsession.adapters.forges.memory import Kept, Memory
from agentsession.adapters.forges.people import People
from agentsession.adapters.forges.reviews import Discussion, weigh
from agentsession.domain.base import Json
from agentsession.domain.forge import Check, Lookup, PullRequest, opened_for
from agentsession.domain.states import PrState

_DETAIL_SECONDS = 1800
_FEW_RUNS = 20
_OF_BRANCH = Paged(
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
    """Also counts those that a newer one replaced."""
    review_requested: bool = False
    discussion: Discussion = Discussion(False, frozenset(), ())  # noqa: RUF009 (it is frozen)


_Kept = Kept[Fingerprint, _Detail]


class Sweep:
    def __init__(self, api: Api, graph: Graph, people: People, checks: Checks) -> None:
        self._api = api
        self._graph = graph
        self._people = people
        self._checks = checks
        self._details: Memory[Fingerprint, _Detail] = Memory(
            _DETAIL_SECONDS, lambda detail: detail.discussion.size + 500 * len(detail.checks)
        )

    async def read(self, lookups: Sequence[Lookup], *, fresh: bool) -> Mapping[Lookup, PullRequest | None]:
        if fresh:
            self._people.forget()
            self._checks.forget_rules()
        branches = {lookup.branch for lookup in lookups if lookup.number is None}
        listed = await self._graph.many({branch: Ask(_OF_BRANCH.page(20), branch) for branch in branches})
        found = await apart(branches, lambda branch: self._choose(branch, unless_refused(listed[branch])))
        numbers = {lookup: lookup.number or found[lookup.branch] for lookup in lookups}
        pulls = await self._read({number for number in numbers.values() if isinstance(number, int)}, fresh)
        return successes({lookup: pulls[n] if isinstance(n, int) else n for lookup, n in numbers.items()})

    async def open_number(self, branch: str) -> int | None:
        listed = await self._graph.one(Ask(_OF_BRANCH.page(), branch))
        return await self._choose(branch, listed, only_open=True)

    async def _choose(self, branch: str, listed: Json, *, only_open: bool = False) -> int | None:
        """A fork can use the same branch name."""
        repository = {"id": self._graph.repository_id, _OF_BRANCH.name: listed}
        pulls = await self._graph.whole(_OF_BRANCH, repository, branch)
        ours = [(pull["state"] == "OPEN", pull["number"]) for pull in pulls if not pull["isCrossRepository"]]
        is_open, number = max(ours, default=(False, None))
        return number if is_open or not only_open else None

    async def _read(self, numbers: set[int], fresh: bool) -> dict[int, PullRequest | RefusedError | None]:
        known = {} if fresh else {n: kept for n in numbers if (kept := self._details.last(n))}
        began = self._api.now
        answers = await self._ask({number: _view(known.get(number)) for number in sorted(numbers)})
        later = self._api.now
        again = {n: DETAIL for n, kept in known.items() if _falls_short(answers[n], kept.fingerprint)}
        answers |= await self._ask(again)

        async def describe(number: int) -> PullRequest | None:
            if (pull := unless_refused(answers[number])) is None:
                return None
            kept, fingerprint = known.get(number), Fingerprint.of(pull)
            if kept and fingerprint.has_discussion_of(kept.fingerprint):
                detail = await self._update(kept, pull, fingerprint)
            else:
                detail = await self._digest(pull, fingerprint, later if number in again else began)
            return await self._describe(pull, detail)

        return await apart(numbers, describe)

    async def _ask(self, views: Mapping[int, View]) -> dict[int, Any]:
        return await self._graph.many({number: view.of(number) for number, view in views.items()})

    async def _update(self, kept: _Kept, pull: Json, fingerprint: Fingerprint) -> _Detail:
        detail = await self._with_checks(kept.detail, pull) if "statusCheckRollup" in pull else kept.detail
        if fingerprint.head != kept.fingerprint.head:
            # For what the push may hide: the next poll's query has the detail in place of the outline.
            self._details.forget(pull["number"])
        elif self._details.last(pull["number"]) is not kept:
            pass  # A fresh read has come between, and knows better.
        elif (fingerprint, detail) != (kept.fingerprint, kept.detail):
            self._details.keep(pull["number"], fingerprint, detail, built_on=kept)
        return detail

    async def _digest(self, pull: Json, fingerprint: Fingerprint, asked_at: datetime) -> _Detail:
        detail = _Detail(opened_for(pull["body"]))
        if pull["state"] == "OPEN":
            detail = replace(
                await self._with_checks(detail, pull),
                review_requested=pull["reviewRequests"]["totalCount"] > 0,
                discussion=await weigh(await remarks_on(self._graph, pull), self._people),
            )
        if self._api.is_past(pull["updatedAt"], as_of=asked_at):
            self._details.keep(pull["number"], fingerprint, detail)
        else:
            self._details.forget(pull["number"])
        return detail

    async def _with_checks(self, detail: _Detail, pull: Json) -> _Detail:
        rollup = pull["statusCheckRollup"]
        runs = await self._graph.whole(CONTEXTS, rollup) if rollup else []
        return replace(detail, checks=await self._checks.among(runs), runs=len(runs))

    async def _describe(self, pull: Json, detail: _Detail) -> PullRequest:
        outline = PullRequest(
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
        if outline.state is not PrState.OPEN:
            return outline
        required = await self._checks.required(outline.base_branch)
        return replace(
            outline,
            conflicts={"CONFLICTING": True, "MERGEABLE": False}.get(pull["mergeable"]),
            checks=detail.checks,
            required_check_missing=not required <= {check.name for check in detail.checks},
            changes_requested=detail.discussion.changes_requested,
            approved_commits=detail.discussion.approved_commits,
            review_required=detail.review_requested or pull["reviewDecision"] == "REVIEW_REQUIRED",
            merge_blocked=pull["mergeStateStatus"] in ("BLOCKED", "BEHIND"),
            feedback=detail.discussion.feedback,
        )


def _view(kept: _Kept | None) -> View:
    if kept is None:
        return DETAIL
    return OUTLINE if kept.detail.runs <= _FEW_RUNS else TALLIED


def _falls_short(outline: Json | RefusedError | None, earlier: Fingerprint) -> bool:
    if not isinstance(outline, dict):
        return False
    now = Fingerprint.of(outline)
    return not now.has_discussion_of(earlier) or now.tally not in (None, earlier.tally)
