"""Implements the Forge port for Gitea."""

import asyncio
from collections.abc import Mapping, Sequence

import aiohttp

from agentsession.adapters.forges.api import ForgeApi, RequestRefusedError, static_token
from agentsession.adapters.forges.base import BaseForge, Comment
from agentsession.adapters.forges.credentials import read_token
from agentsession.adapters.forges.gitea.branch_index import BranchIndex
from agentsession.adapters.forges.gitea.checks import GiteaChecks
from agentsession.adapters.forges.gitea.labelled_issues import GiteaIssueReader
from agentsession.adapters.forges.gitea.pull_requests import GiteaPullReader
from agentsession.adapters.forges.gitea.write_access import GiteaWriteAccess, author_of
from agentsession.adapters.forges.permissions import AuthorPermissions
from agentsession.adapters.forges.port_method import port_method
from agentsession.domain.backoff import Backoff
from agentsession.domain.base import Json
from agentsession.domain.forge import NewPullRequest
from agentsession.domain.resources.project import ProjectSpec

_MERGE_ATTEMPTS = 6
_MERGE_BACKOFF = Backoff(0.5, 8)


class Gitea(BaseForge):
    def __init__(self, spec: ProjectSpec, secret: Mapping[str, str], http: aiohttp.ClientSession) -> None:
        address = spec.repository.address
        # Any path before the owner and the name is the sub-path that Gitea is served under.
        site = (spec.forge.url or address.url.rsplit("/", 2)[0]).rstrip("/").removesuffix("/api/v1")
        api = ForgeApi(http, f"{site}/api/v1", address.full_name, static_token(read_token(secret)))
        permissions = AuthorPermissions(
            GiteaWriteAccess(api).can_write, spec.pull_request.review_bots, has_apps=False
        )
        super().__init__(api, permissions)
        self._index = BranchIndex(api)
        self._checks = GiteaChecks(api, site)
        self._pulls = GiteaPullReader(api, permissions, self._index, self._checks)
        self._issues: GiteaIssueReader = GiteaIssueReader(api, permissions)
        self._account_id: int | None = None

    @port_method
    async def merge(self, number: int, head_sha: str, method: str) -> None:
        fields = {"Do": method, "head_commit_id": head_sha}
        for attempt in range(1, _MERGE_ATTEMPTS + 1):
            try:
                await self._api.send("POST", f"{self._api.repo}/pulls/{number}/merge", fields)
                return
            except RequestRefusedError as error:
                # Gitea may start checking for conflicts at any time, and refuses to merge meanwhile.
                if attempt == _MERGE_ATTEMPTS or "try again later" not in str(error):
                    raise
                await asyncio.sleep(_MERGE_BACKOFF.after(attempt))

    async def git_token(self) -> None:
        return None

    async def _comments(self, number: int) -> list[Comment]:
        self._account_id = self._account_id or (await self._api.get(f"{self._api.root}/user"))["id"]
        return [
            Comment(each["id"], author_of(each), each["body"], each["user"]["id"] == self._account_id)
            for each in await self._api.get(f"{self._api.repo}/issues/{number}/comments")
        ]

    async def _open_number(self, branch: str) -> int | None:
        return await self._index.open_number(branch)

    async def _create(self, new: NewPullRequest, fields: Json) -> int:
        if new.draft:
            fields["title"] = f"WIP: {fields['title']}"
        return int((await self._api.send("POST", f"{self._api.repo}/pulls", fields))["number"])

    async def _add_labels(self, number: int, labels: Sequence[str]) -> None:
        """Uses the repository's own spelling of each label, because Gitea matches names case-sensitively."""
        known = {each["name"].casefold(): each["name"] for each in await self._issues.labels()}
        await super()._add_labels(number, [known.get(label.casefold(), label) for label in labels])

    async def _add_assignee(self, number: int, login: str) -> None:
        """Sends the current assignees too, because Gitea replaces the whole list."""
        url = f"{self._api.repo}/issues/{number}"
        current = {each["login"] for each in (await self._api.get(url))["assignees"] or ()}
        await self._api.send("PATCH", url, {"assignees": sorted(current | {login})})
