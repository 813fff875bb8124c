"""Reads many pull requests. Statuses leave no trace in Gitea's lists, so each open one costs a request."""

import asyncio
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from urllib.parse import quote

from cachetools import LRUCache

from agentsession.adapters.forges.api import Api, RefusedError
from agentsession.adapters.forges.calls import apart, successes
from agentsession.adapters.forges.gitea.checks import Checks
from agentsession.adapters.forges.gitea.discussion import Reviews, read_reviews
from agentsession.adapters.forges.gitea.listing import Listing
from agentsession.adapters.forges.memory import Memory
from agentsession.adapters.forges.people import People
from agentsession.domain.base import Json
from agentsession.domain.forge import Lookup, PullRequest, opened_for
from agentsession.domain.states import PrState

CONFIRM_SECONDS = 3.0
_DETAIL_SECONDS = 300
_REMEMBERED = 20_000
# A page of the list takes Gitea about as long as this many pull requests read singly.
_SINGLES_PER_PAGE = 4


class Sweep:
    def __init__(self, api: Api, people: People, listing: Listing, checks: Checks) -> None:
        self._api = api
        self._people = people
        self._listing = listing
        self._checks = checks
        self._reviews: Memory[object, Reviews] = Memory(_DETAIL_SECONDS, lambda reviews: reviews.size)
        self._claims: LRUCache[int, tuple[object, float]] = LRUCache(_REMEMBERED)

    async def read(self, lookups: Sequence[Lookup], *, fresh: bool) -> Mapping[Lookup, PullRequest | None]:
        if fresh:
            self._people.forget()
        branches = {lookup.branch for lookup in lookups if lookup.number is None}
        found = await self._listing.numbers(branches) if branches else {}
        numbers = {lookup: lookup.number or found[lookup.branch] for lookup in lookups}
        wanted = {number for number in numbers.values() if number}
        worth_listing = not fresh and len(wanted) > self._listing.open_pages * _SINGLES_PER_PAGE
        listed = await self._listing.open_ones() if worth_listing else {}
        rules = _Rules(self._api)
        pulls = await apart(wanted, lambda number: self._read(number, listed.get(number), rules, fresh))
        return successes({lookup: pulls[number] if number else None for lookup, number in numbers.items()})

    async def _read(
        self, number: int, listed: Json | None, rules: "_Rules", fresh: bool
    ) -> PullRequest | None:
        # The list lags behind a push, and only a single read makes Gitea check a dormant one for conflicts.
        is_known = listed and self._reviews.recall(number, _fingerprint(listed))
        pull = listed if listed and is_known and (listed["mergeable"] or listed["draft"]) else None
        if not (pull := pull or await self._get(number)):
            return None
        outline = _outline(pull)
        if outline.state is not PrState.OPEN:
            self._claims.pop(number, None)
            self._reviews.forget(number)
            return outline

        conflicts = self._conflicts(pull)
        reviews = await self._reviews_of(pull, fresh)
        checks = await self._checks.of(outline.head_sha)
        rule = await rules.of(outline.base_branch)
        required = (rule.get("status_check_contexts") or ["*"]) if rule.get("enable_status_check") else []
        approvals = reviews.approvals - (reviews.stale_approvals if rule.get("ignore_stale_approvals") else 0)
        return replace(
            outline,
            conflicts=conflicts,
            checks=checks,
            required_check_missing=any(
                not any(check.name == pattern or fnmatchcase(check.name, pattern) for check in checks)
                for pattern in required
            ),
            changes_requested=reviews.discussion.changes_requested,
            approved_commits=reviews.discussion.approved_commits,
            review_required=reviews.awaited or approvals < rule.get("required_approvals", 0),
            merge_blocked=bool(rule.get("block_on_outdated_branch")) and not _is_up_to_date(pull),
            feedback=reviews.discussion.feedback,
        )

    async def _reviews_of(self, pull: Json, fresh: bool) -> Reviews:
        number, fingerprint = pull["number"], _fingerprint(pull)
        kept = None if fresh else self._reviews.last(number)
        if kept and kept.fingerprint == fingerprint:
            return kept.detail
        is_settled = self._api.is_past(pull["updated_at"])
        reviews = await read_reviews(self._api, self._people, number, kept.detail.inline if kept else {})
        self._reviews.keep(number, fingerprint if is_settled else None, reviews, built_on=kept)
        return reviews

    async def _get(self, number: int) -> Json | None:
        try:
            return dict(await self._api.get(f"{self._api.repo}/pulls/{number}"))
        except RefusedError as error:
            if error.status != 404:
                raise
        # It was deleted, unless we have lost sight of them all.
        await self._api.get(f"{self._api.repo}/pulls", limit=1)
        self._listing.forget(number)
        return None

    def _conflicts(self, pull: Json) -> bool | None:
        """`mergeable` is false for a draft and while Gitea checks, and out of date just after a push."""
        if _is_up_to_date(pull):
            return False if pull["mergeable"] or pull["draft"] else None
        claim, now = (
            (pull["head"]["sha"], pull["base"]["sha"], pull["mergeable"], pull["draft"]),
            time.monotonic(),
        )
        earlier, since = self._claims.get(pull["number"], (None, now))
        if earlier != claim:
            self._claims[pull["number"]] = claim, now
            return None
        return None if pull["draft"] or now - since < CONFIRM_SECONDS else not pull["mergeable"]


class _Rules:
    """The protection of base branches, each read once in a sweep."""

    def __init__(self, api: Api) -> None:
        self._api = api
        self._known: dict[str, Json] = {}
        self._asking = asyncio.Lock()

    async def of(self, branch: str) -> Json:
        async with self._asking:
            if branch not in self._known:
                repo = self._api.repo
                rule = await self._api.get(f"{repo}/branches/{quote(branch)}")
                if name := rule["effective_branch_protection_name"]:  # Only administrators are told.
                    url = f"{repo}/branch_protections/{quote(name, safe='')}"
                    rule |= await self._api.get_if_allowed(url) or {}
                self._known[branch] = rule
        return self._known[branch]


def _is_up_to_date(pull: Json) -> bool:
    return bool(pull["merge_base"] == pull["base"]["sha"])


def _fingerprint(pull: Json) -> object:
    return pull["updated_at"], pull["comments"], pull["head"]["sha"]


def _outline(pull: Json) -> PullRequest:
    return PullRequest(
        number=pull["number"],
        url=pull["html_url"],
        state=PrState.MERGED if pull["merged"] else PrState(pull["state"]),
        head_sha=pull["head"]["sha"],
        base_sha=pull["base"]["sha"],
        base_branch=pull["base"]["ref"],
        opened_for=opened_for(pull["body"]),
        draft=pull["draft"],
    )
