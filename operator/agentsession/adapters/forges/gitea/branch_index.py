"""Finds pull requests by branch.

Gitea can't filter by branch, so this keeps an index of its own, and updates it from the list of recently
changed pull requests.
"""

import asyncio
from collections.abc import Iterable
from datetime import datetime

from cachetools import LRUCache

from agentsession.adapters.forges.api import ForgeApi
from agentsession.domain.base import Json

_INITIAL_HISTORY = 2000
_MAX_BRANCHES = 20_000


def _branch(pull: Json) -> str | None:
    """Returns the head branch, or None if it is in a fork.

    It reads `label`, because `ref` becomes refs/pull/N/head once the branch is deleted.
    """
    return pull["head"]["label"] if pull["head"]["repo_id"] == pull["base"]["repo_id"] else None


def _without_repositories(pull: Json) -> Json:
    """Saves memory by dropping the two copies of the repository that each pull request contains."""
    return pull | {end: pull[end] | {"repo": None} for end in ("head", "base")}


class BranchIndex:
    def __init__(self, api: ForgeApi) -> None:
        self._api = api
        self.open_pages = 1
        """How many pages the last list of open pull requests had."""
        self._open: LRUCache[str, int] = LRUCache(_MAX_BRANCHES)
        self._ended: LRUCache[str, int] = LRUCache(_MAX_BRANCHES)
        self._indexed_until: datetime | None = None
        self._lock = asyncio.Lock()

    async def list_open(self) -> dict[int, Json]:
        pulls: dict[int, Json] = {}
        pages = 0
        async for page in self._api.pages(f"{self._api.repo}/pulls", state="open", sort="oldest"):
            pulls |= {pull["number"]: _without_repositories(pull) for pull in page}
            pages += 1
        self.open_pages = pages
        return pulls

    async def numbers(self, branches: Iterable[str]) -> dict[str, int | None]:
        """Returns the number of each branch's open pull request, or else of its newest ended one."""
        await self._refresh()
        return {branch: self._open.get(branch) or self._ended.get(branch) for branch in branches}

    async def open_number(self, branch: str) -> int | None:
        await self._refresh()
        number = self._open.get(branch)
        # A deleted pull request appears in no list of changes, so check that this one still exists.
        exists = number and await self._api.get_if_allowed(f"{self._api.repo}/pulls/{number}")
        return number if exists else None

    async def _refresh(self) -> None:
        """Indexes the pull requests that changed since the last call.

        The first call indexes the most recently updated ones, and all that are open.
        """
        async with self._lock:
            since, newest, seen = self._indexed_until, None, 0
            async for page in self._api.pages(f"{self._api.repo}/pulls", state="all", sort="recentupdate"):
                self._add(page)
                times = [datetime.fromisoformat(pull["updated_at"]) for pull in page]
                newest = newest or max(times, default=None)
                seen += len(page)
                if since and times and times[-1] < since:
                    break
                if not since and seen >= _INITIAL_HISTORY:
                    self._add((await self.list_open()).values())
                    break
            self._indexed_until = newest

    def _add(self, pulls: Iterable[Json]) -> None:
        for pull in pulls:
            if branch := _branch(pull):
                number = pull["number"]
                index = self._open if pull["state"] == "open" else self._ended
                index[branch] = max(number, index.get(branch, 0))
                if index is self._ended and self._open.get(branch) == number:
                    del self._open[branch]

    def remove(self, number: int) -> None:
        """Removes a pull request that was deleted."""
        for index in (self._open, self._ended):
            for branch in [branch for branch, known in index.items() if known == number]:
                del index[branch]
