"""The Forge port on GitHub."""

from collections.abc import Mapping
from dataclasses import replace
from urllib.parse import quote

import aiohttp
from yarl import URL

from agentsession.adapters.forges.api import Api, RefusedError, TokenRejectedError, fixed
from agentsession.adapters.forges.calls import guarded
from agentsession.adapters.forges.credentials import token_in
from agentsession.adapters.forges.github.app import App
from agentsession.adapters.forges.github.checks import Checks
from agentsession.adapters.forges.github.graph import ACTOR, Ask, Graph, Paged, author_of
from agentsession.adapters.forges.github.intake import Intake
from agentsession.adapters.forges.github.sweep import Sweep
from agentsession.adapters.forges.people import People
from agentsession.adapters.forges.rest import Comment, RestForge
from agentsession.domain.base import Json
from agentsession.domain.forge import NewPullRequest
from agentsession.domain.resources.project import ProjectSpec

_COMMENTS = Paged("Issue", "comments", f"fullDatabaseId body viewerDidAuthor author {ACTOR}")
_CONVERSATION = f"""issueOrPullRequest(number: $key) {{
  __typename ... on Issue {{ id {_COMMENTS.page()} }} ... on PullRequest {{ id {_COMMENTS.page()} }}
}}"""
_MERGE = """mutation($id: ID!, $head: GitObjectID!, $method: PullRequestMergeMethod!) {
  mergePullRequest(input: {pullRequestId: $id, expectedHeadOid: $head, mergeMethod: $method}) {
    clientMutationId
  }
}"""


def endpoints(spec: ProjectSpec) -> tuple[str, str]:
    """Of REST and of GraphQL. GitHub's cloud has a host for them, and Enterprise Server has paths."""
    site = URL(spec.forge.url or spec.repository.address.origin)
    host = (site.host or "").removeprefix("www.").removeprefix("api.")
    if host == "github.com" or host.endswith(".ghe.com"):
        return f"https://api.{host}", f"https://api.{host}/graphql"
    root = str(site).rstrip("/").removesuffix("/api/v3")
    return f"{root}/api/v3", f"{root}/api/graphql"


class GitHub(RestForge):
    def __init__(self, spec: ProjectSpec, secret: Mapping[str, str], http: aiohttp.ClientSession) -> None:
        root, graphql = endpoints(spec)
        is_app = "privateKey" in secret and not secret.get("token")
        self._app = App(http, root, spec.repository, secret) if is_app else None
        otherwise = ", or a GitHub App's `appID`, `installationID` and `privateKey`"
        token = self._app.api_token if self._app else fixed(token_in(secret, otherwise=otherwise))
        api = Api(http, root, spec.repository.address.full_name, token)
        people = People(self._can_write, spec.pull_request.review_bots, has_apps=True)
        super().__init__(api, people)
        self._graph = Graph(api, graphql)
        self._checks = Checks(api)
        self._sweep: Sweep = Sweep(api, self._graph, people, self._checks)
        self._intake = Intake(api, self._graph, people)

    async def default_branch(self) -> str:
        """A project in trouble asks this often, so here an App replaces tokens that were revoked."""
        try:
            return await super().default_branch()
        except TokenRejectedError:
            if self._app is None:
                raise
            self._app.forget_tokens()
            return await super().default_branch()

    @guarded
    async def merge(self, number: int, head_sha: str, method: str) -> None:
        pull = await self._existing("pullRequest(number: $key) { id }", number)
        await self._graph.run(_MERGE, id=pull["id"], head=head_sha, method=method.upper())

    @guarded
    async def git_token(self) -> str | None:
        return await self._app.git_token() if self._app else None

    async def _can_write(self, login: str) -> bool:
        """`authorAssociation` can't tell: a MEMBER or a COLLABORATOR may only read."""
        try:
            told = await self._api.get(f"{self._api.repo}/collaborators/{quote(login)}/permission")
        except RefusedError as error:
            if error.status == 404:
                return False
            raise
        return told["permission"] in ("admin", "write")

    async def _comments(self, number: int) -> list[Comment]:
        subject = await self._existing(_CONVERSATION, number)
        return [
            Comment(
                int(each["fullDatabaseId"]), author_of(each["author"]), each["body"], each["viewerDidAuthor"]
            )
            for each in await self._graph.whole(replace(_COMMENTS, owner=subject["__typename"]), subject)
        ]

    async def _existing(self, selection: str, number: int) -> Json:
        if found := await self._graph.one(Ask(selection, number)):
            return dict(found)
        raise RefusedError(f"{self._api.repository} has no #{number}: it may have been deleted.", 404)

    async def _open_number(self, branch: str) -> int | None:
        return await self._sweep.open_number(branch)

    async def _create(self, new: NewPullRequest, fields: Json) -> int:
        pull = await self._api.send("POST", f"{self._api.repo}/pulls", fields | {"draft": new.draft})
        number: int = pull["number"]
        if new.labels:
            await self._decorate("POST", f"issues/{number}/labels", {"labels": new.labels})
        if new.assignee:
            await self._decorate("POST", f"issues/{number}/assignees", {"assignees": [new.assignee]})
        return number
