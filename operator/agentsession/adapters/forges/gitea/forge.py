"""The Forge port on Gitea."""

import asyncio
from collections.abc import Mapping

import aiohttp

from agentsession.adapters.forges.api import Api, RefusedError, fixed
from agentsession.adapters.forges.calls import guarded
from agentsession.adapters.forges.credentials import token_in
from agentsession.adapters.forges.gitea.access import Access, author_of
from agentsession.adapters.forges.gitea.checks import Checks
from agentsession.adapters.forges.gitea.intake import Intake
from agentsession.adapters.forges.gitea.listing import Listing
from agentsession.adapters.forges.gitea.sweep import Sweep
from agentsession.adapters.forges.people import People
from agentsession.adapters.forges.rest import Comment, RestForge
from agentsession.domain.base import Json
from agentsession.domain.forge import NewPullRequest
from agentsession.domain.resources.project import ProjectSpec

_MERGE_PAUSES = (0.5, 1, 2, 4, 8, None)


class Gitea(RestForge):
    def __init__(self, spec: ProjectSpec, secret: Mapping[str, str], http: aiohttp.ClientSession) -> None:
        address = spec.repository.address
        # Whatever comes before the owner and the name is the sub-path that Gitea lives under.
        site = (spec.forge.url or address.url.rsplit("/", 2)[0]).rstrip("/").removesuffix("/api/v1")
        api = Api(http, f"{site}/api/v1", address.full_name, fixed(token_in(secret)))
        people = People(Access(api).can_write, spec.pull_request.review_bots, has_apps=False)
        super().__init__(api, people)
        self._listing = Listing(api)
        self._checks = Checks(api, site)
        self._sweep = Sweep(api, people, self._listing, self._checks)
        self._intake: Intake = Intake(api, people)
        self._account: int | None = None

    @guarded
    async def merge(self, number: int, head_sha: str, method: str) -> None:
        fields = {"Do": method, "head_commit_id": head_sha}
        for pause in _MERGE_PAUSES:
            try:
                await self._api.send("POST", f"{self._api.repo}/pulls/{number}/merge", fields)
                return
            except RefusedError as error:
                # Gitea may begin a check for conflicts at any time, and merges nothing meanwhile.
                if pause is None or "try again later" not in str(error):
                    raise
                await asyncio.sleep(pause)

    async def git_token(self) -> None:
        return None

    async def _comments(self, number: int) -> list[Comment]:
        self._account = self._account or (await self._api.get(f"{self._api.root}/user"))["id"]
        return [
            Comment(each["id"], author_of(each), each["body"], each["user"]["id"] == self._account)
            for each in await self._api.get(f"{self._api.repo}/issues/{number}/comments")
        ]

    async def _open_number(self, branch: str) -> int | None:
        return await self._listing.open_number(branch)

    async def _create(self, new: NewPullRequest, fields: Json) -> int:
        if new.draft:
            fields["title"] = f"WIP: {fields['title']}"
        number: int = (await self._api.send("POST", f"{self._api.repo}/pulls", fields))["number"]
        if new.labels:
            known = {each["name"].casefold(): each["name"] for each in await self._intake.labels()}
            names = [known.get(label.casefold(), label) for label in new.labels]
            await self._decorate("POST", f"issues/{number}/labels", {"labels": names})
        if new.assignee:
            await self._decorate("PATCH", f"issues/{number}", {"assignees": [new.assignee]})
        return number
