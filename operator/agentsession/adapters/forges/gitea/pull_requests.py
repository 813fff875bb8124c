"""Reads many pull requests from Gitea.

Gitea's lists don't show commit statuses, so each open pull request costs at least one request.
"""

import asyncio
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from urllib.parse import quote

from cachetools import LRUCache

from agentsession.adapters.forges.api import ForgeApi, RequestRefusedError
from agentsession.adapters.forges.concurrency import drop_refused, gather_by_key
from agentsession.adapters.forges.fingerprint_cache import FingerprintCache
from agentsession.adapters.forges.gitea.branch_index import BranchIndex
from agentsession.adapters.forges.gitea.checks import GiteaChecks
from agentsession.adapters.forges.gitea.discussion import GiteaReviews, read_reviews
from agentsession.adapters.forges.permissions import AuthorPermissions
from agentsession.domain.base import Json
from agentsession.domain.forge import Lookup, PullRequest, opened_for
from agentsession.domain.states import PrState

_CONFIRM_SECONDS = 3.0
_DETAIL_SECONDS = 300
_MAX_PULLS = 20_000
# Gitea takes about as long for one page of the list as for this many single pull requests.
_SINGLES_PER_PAGE = 4


class GiteaPullReader:
    def __init__(
        self, api: ForgeApi, permissions: AuthorPermissions, index: BranchIndex, checks: GiteaChecks
    ) -> None:
        self._api = api
        self._permissions = permissions
        self._index = index
        self._checks = checks
        self._reviews: FingerprintCache[object, GiteaReviews] = FingerprintCache(
            _DETAIL_SECONDS, lambda reviews: reviews.size
        )
        self._mergeability: LRUCache[int, tuple[object, float]] = LRUCache(_MAX_PULLS)

    async def read(self, lookups: Sequence[Lookup], *, fresh: bool) -> Mapping[Lookup, PullRequest | None]:
        if fresh:
            self._permissions.clear_cache()
        branches = {lookup.branch for lookup in lookups if lookup.number is None}
        found = await self._index.numbers(branches) if branches else {}
        numbers = {lookup: lookup.number or found[lookup.branch] for lookup in lookups}
        wanted = {number for number in numbers.values() if number}
        worth_listing = not fresh and len(wanted) > self._index.open_pages * _SINGLES_PER_PAGE
        listed = await self._index.list_open() if worth_listing else {}
        protections = _BranchProtections(self._api)
        pulls = await gather_by_key(
            wanted, lambda number: self._read(number, listed.get(number), protections, fresh)
        )
        return drop_refused({lookup: pulls[number] if number else None for lookup, number in numbers.items()})

    async def _read(
        self, number: int, listed: Json | None, protections: "_BranchProtections", fresh: bool
    ) -> PullRequest | None:
        # Use the listed copy only if it is unchanged and shows no conflict. The list lags behind a push, and
        # only a direct read makes Gitea check an inactive pull request for conflicts.
        is_cached = listed and self._reviews.get(number, _fingerprint(listed))
        pull = listed if listed and is_cached and (listed["mergeable"] or listed["draft"]) else None
        if not (pull := pull or await self._get(number)):
            return None
        summary = _summary(pull)
        if summary.state is not PrState.OPEN:
            self._mergeability.pop(number, None)
            self._reviews.invalidate(number)
            return summary

        conflicts = self._conflicts(pull)
        reviews = await self._read_reviews(pull, fresh)
        checks = await self._checks.for_commit(summary.head_sha)
        rule = await protections.for_branch(summary.base_branch)
        required = (rule.get("status_check_contexts") or ["*"]) if rule.get("enable_status_check") else []
        approvals = reviews.approvals - (reviews.stale_approvals if rule.get("ignore_stale_approvals") else 0)
        return replace(
            summary,
            conflicts=conflicts,
            checks=checks,
            required_check_missing=any(
                not any(check.name == pattern or fnmatchcase(check.name, pattern) for check in checks)
                for pattern in required
            ),
            changes_requested=reviews.discussion.changes_requested,
            approved_commits=reviews.discussion.approved_commits,
            review_required=reviews.review_requested or approvals < rule.get("required_approvals", 0),
            merge_blocked=bool(rule.get("block_on_outdated_branch")) and not _is_up_to_date(pull),
            feedback=reviews.discussion.feedback,
        )

    async def _read_reviews(self, pull: Json, fresh: bool) -> GiteaReviews:
        number, fingerprint = pull["number"], _fingerprint(pull)
        cached = None if fresh else self._reviews.entry(number)
        if cached and cached.fingerprint == fingerprint:
            return cached.detail
        is_final = self._api.is_final(pull["updated_at"])
        reviews = await read_reviews(
            self._api, self._permissions, number, cached.detail.inline if cached else {}
        )
        self._reviews.put(number, fingerprint if is_final else None, reviews, derived_from=cached)
        return reviews

    async def _get(self, number: int) -> Json | None:
        try:
            return dict(await self._api.get(f"{self._api.repo}/pulls/{number}"))
        except RequestRefusedError as error:
            if error.status != 404:
                raise
        # A 404 means that it was deleted, unless the credential has lost access. Then this request fails too.
        await self._api.get(f"{self._api.repo}/pulls", limit=1)
        self._index.remove(number)
        return None

    def _conflicts(self, pull: Json) -> bool | None:
        """Returns whether the pull request has conflicts, or None if that is not known yet.

        `mergeable` is also false for a draft and while Gitea checks, and is out of date just after a push. So
        for a branch that is behind its base, it counts only once it has stayed the same for
        `_CONFIRM_SECONDS`.
        """
        if _is_up_to_date(pull):
            return False if pull["mergeable"] or pull["draft"] else None
        reported, now = (
            (pull["head"]["sha"], pull["base"]["sha"], pull["mergeable"], pull["draft"]),
            time.monotonic(),
        )
        earlier, since = self._mergeability.get(pull["number"], (None, now))
        if earlier != reported:
            self._mergeability[pull["number"]] = reported, now
            return None
        return None if pull["draft"] or now - since < _CONFIRM_SECONDS else not pull["mergeable"]


class _BranchProtections:
    """Reads the protection of each base branch at most once in a poll."""

    def __init__(self, api: ForgeApi) -> None:
        self._api = api
        self._known: dict[str, Json] = {}
        self._lock = asyncio.Lock()

    async def for_branch(self, branch: str) -> Json:
        async with self._lock:
            if branch not in self._known:
                repo = self._api.repo
                rule = await self._api.get(f"{repo}/branches/{quote(branch)}")
                if name := rule["effective_branch_protection_name"]:  # Only administrators see it.
                    url = f"{repo}/branch_protections/{quote(name, safe='')}"
                    rule |= await self._api.get_if_allowed(url) or {}
                self._known[branch] = rule
        return self._known[branch]


def _is_up_to_date(pull: Json) -> bool:
    return bool(pull["merge_base"] == pull["base"]["sha"])


def _fingerprint(pull: Json) -> object:
    return pull["updated_at"], pull["comments"], pull["head"]["sha"]


def _summary(pull: Json) -> PullRequest:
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
