"""Implements the Forge port for GitHub."""

from collections.abc import Mapping
from dataclasses import replace
from urllib.parse import quote

import aiohttp
from yarl import URL

from agentsession.adapters.forges.api import ForgeApi, RequestRefusedError, TokenRejectedError, static_token
from agentsession.adapters.forges.base import BaseForge, Comment
from agentsession.adapters.forges.credentials import read_token
from agentsession.adapters.forges.github.app import GitHubApp
from agentsession.adapters.forges.github.checks import GitHubChecks
from agentsession.adapters.forges.github.graphql import ACTOR, GraphQLClient, PagedList, Selection, author_of
from agentsession.adapters.forges.github.labelled_issues import GitHubIssueReader
from agentsession.adapters.forges.github.pull_requests import GitHubPullReader
from agentsession.adapters.forges.permissions import AuthorPermissions
from agentsession.adapters.forges.port_method import port_method
from agentsession.domain.base import Json
from agentsession.domain.forge import NewPullRequest
from agentsession.domain.resources.project import ProjectSpec

_COMMENTS = PagedList("Issue", "comments", f"fullDatabaseId body viewerDidAuthor author {ACTOR}")
_CONVERSATION = f"""issueOrPullRequest(number: $key) {{
  __typename ... on Issue {{ id {_COMMENTS.page()} }} ... on PullRequest {{ id {_COMMENTS.page()} }}
}}"""
_MERGE = """mutation($id: ID!, $head: GitObjectID!, $method: PullRequestMergeMethod!) {
  mergePullRequest(input: {pullRequestId: $id, expectedHeadOid: $head, mergeMethod: $method}) {
    clientMutationId
  }
}"""


def endpoints(spec: ProjectSpec) -> tuple[str, str]:
    """Returns the URLs of the REST API and of GraphQL.

    GitHub's cloud serves them on an `api.` host, and Enterprise Server under `/api`.
    """
    site = URL(spec.forge.url or spec.repository.address.origin)
    host = (site.host or "").removeprefix("www.").removeprefix("api.")
    if host == "github.com" or host.endswith(".ghe.com"):
        return f"https://api.{host}", f"https://api.{host}/graphql"
    root = str(site).rstrip("/").removesuffix("/api/v3")
    return f"{root}/api/v3", f"{root}/api/graphql"


class GitHub(BaseForge):
    def __init__(self, spec: ProjectSpec, secret: Mapping[str, str], http: aiohttp.ClientSession) -> None:
        root, graphql_url = endpoints(spec)
        is_app = "privateKey" in secret and not secret.get("token")
        self._app = GitHubApp(http, root, spec.repository, secret) if is_app else None
        alternative = ", or a GitHub App's `appID`, `installationID` and `privateKey`"
        token = (
            self._app.api_token if self._app else static_token(read_token(secret, alternative=alternative))
        )
        api = ForgeApi(http, root, spec.repository.address.full_name, token)
        permissions = AuthorPermissions(self._can_write, spec.pull_request.review_bots, has_apps=True)
        super().__init__(api, permissions)
        self._graphql = GraphQLClient(api, graphql_url)
        self._checks = GitHubChecks(api)
        self._pulls: GitHubPullReader = GitHubPullReader(api, self._graphql, permissions, self._checks)
        self._issues = GitHubIssueReader(api, self._graphql, permissions)

    async def default_branch(self) -> str:
        """Also replaces an App's tokens if they were revoked.

        That happens here because a project with a failing credential calls this often.
        """
        try:
            return await super().default_branch()
        except TokenRejectedError:
            if self._app is None:
                raise
            self._app.invalidate_tokens()
            return await super().default_branch()

    @port_method
    async def merge(self, number: int, head_sha: str, method: str) -> None:
        pull = await self._select_existing("pullRequest(number: $key) { id }", number)
        await self._graphql.run(_MERGE, id=pull["id"], head=head_sha, method=method.upper())

    @port_method
    async def git_token(self) -> str | None:
        return await self._app.git_token() if self._app else None

    async def _can_write(self, login: str) -> bool:
        """Asks for the login's permission.

        A comment's `authorAssociation` is not enough, because a MEMBER or COLLABORATOR may have only read
        access.
        """
        try:
            reported = await self._api.get(f"{self._api.repo}/collaborators/{quote(login)}/permission")
        except RequestRefusedError as error:
            if error.status == 404:
                return False
            raise
        return reported["permission"] in ("admin", "write")

    async def _comments(self, number: int) -> list[Comment]:
        subject = await self._select_existing(_CONVERSATION, number)
        return [
            Comment(
                int(each["fullDatabaseId"]), author_of(each["author"]), each["body"], each["viewerDidAuthor"]
            )
            for each in await self._graphql.all_nodes(
                replace(_COMMENTS, owner=subject["__typename"]), subject
            )
        ]

    async def _select_existing(self, selection: str, number: int) -> Json:
        if found := await self._graphql.select(Selection(selection, number)):
            return dict(found)
        raise RequestRefusedError(f"{self._api.repository} has no #{number}: it may have been deleted.", 404)

    async def _open_number(self, branch: str) -> int | None:
        return await self._pulls.open_number(branch)

    async def _create(self, new: NewPullRequest, fields: Json) -> int:
        pull = await self._api.send("POST", f"{self._api.repo}/pulls", fields | {"draft": new.draft})
        return int(pull["number"])

    async def _add_assignee(self, number: int, login: str) -> None:
        await self._api.send("POST", f"{self._api.repo}/issues/{number}/assignees", {"assignees": [login]})
