"""A client for GitHub's GraphQL API. It batches selections, follows pages, and handles partial errors."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

from yarl import URL

from agentsession.adapters.forges.api import ForgeApi, RequestRefusedError, next_step
from agentsession.adapters.forges.concurrency import gather_by_key, raise_if_refused
from agentsession.adapters.forges.permissions import Author
from agentsession.domain.base import Json
from agentsession.domain.text import clip

K = TypeVar("K")

ACTOR = "{ __typename login }"
_LARGEST_PAGE = 100
# GitHub charges a point for each hundred lists that a query names, rounded, and at least one.
_LISTS_PER_POINT = 149
_HTTP_STATUS = {"FORBIDDEN": 403, "INSUFFICIENT_SCOPES": 403, "NOT_FOUND": 404}


def author_of(actor: Json | None) -> Author:
    return Author(actor["login"], is_app=actor["__typename"] == "Bot") if actor else Author("")


class Selection(NamedTuple):
    """A field to select from the repository.

    `$key` in its text is replaced by a variable that holds `key`.
    """

    text: str
    key: int | str
    weight: int = 1
    """The number of lists that it selects, or more if its answer is large."""
    fragment: str = ""
    """The definition of the fragment that it uses, if any."""


@dataclass(frozen=True)
class PagedList:
    """A paginated field (a connection) of the type `owner`.

    Its first page is selected along with the owner. Select the owner's `id` too, to fetch further pages.
    """

    owner: str
    name: str
    nodes: str
    filters: str = field(default="", kw_only=True)

    def page(self, size: int = _LARGEST_PAGE, after: str = "null") -> str:
        return (
            f"{self.name}(first: {size}, after: {after}, {self.filters}) "
            f"{{ pageInfo {{ hasNextPage endCursor }} nodes {{ {self.nodes} }} }}"
        )


class GraphQLClient:
    def __init__(self, api: ForgeApi, url: str) -> None:
        self._api = api
        self._url = URL(url)
        self.repository_id = ""
        """Set by the first selection that is answered."""

    async def run(self, query: str, **variables: object) -> Json:
        """Runs a query or a mutation, and raises if any part of it fails."""
        data, errors = await self._post(query, variables)
        if errors:
            raise self._refusal(errors[0])
        return data

    async def select(self, selection: Selection) -> Any:
        """Returns the selected object, or None if it doesn't exist."""
        [answer] = await self._batch([selection])
        return raise_if_refused(answer)

    async def select_many(self, selections: Mapping[K, Selection]) -> dict[K, Any]:
        """Runs the selections in as few queries as possible.

        Each result is the object, None if it doesn't exist, or a RequestRefusedError if any part of it
        failed.
        """
        answers: dict[K, Any] = {}
        results = await gather_by_key(
            _split_into_batches(selections), lambda batch: self._batch([selections[key] for key in batch])
        )
        for batch, result in results.items():
            each = [result] * len(batch) if isinstance(result, RequestRefusedError) else result
            answers.update(zip(batch, each, strict=True))
        return answers

    async def all_nodes(self, paged: PagedList, owner: Json, key: str | None = None) -> list[Json]:
        """Returns the nodes of the first page in `owner` and of all further pages.

        `key` is the value for a `$key` in the list's filters.
        """
        page = owner[paged.name]
        nodes = list(page["nodes"])
        while page["pageInfo"]["hasNextPage"]:
            keyed = {} if key is None else {"key": key}
            query = (
                f"query($id: ID!, $after: String!, {'$key: String!' if keyed else ''}) "
                f"{{ node(id: $id) {{ ... on {paged.owner} {{ {paged.page(after='$after')} }} }} }}"
            )
            data = await self.run(query, id=owner["id"], after=page["pageInfo"]["endCursor"], **keyed)
            page = data["node"][paged.name]
            nodes += page["nodes"]
        return nodes

    async def _batch(self, selections: list[Selection]) -> list[Any]:
        named = {f"a{position}": selection for position, selection in enumerate(selections)}
        owner, name = self._api.repository.split("/")
        variables = {"owner": owner, "name": name} | {
            alias: selection.key for alias, selection in named.items()
        }
        types = (
            f"${each}: {'Int' if isinstance(key, int) else 'String'}!" for each, key in variables.items()
        )
        fields = (
            f"{alias}: {selection.text.replace('$key', f'${alias}')}" for alias, selection in named.items()
        )
        repository = f"repository(owner: $owner, name: $name) {{ id {' '.join(fields)} }}"
        fragments = " ".join(dict.fromkeys(selection.fragment for selection in selections))
        data, errors = await self._post(
            f"query({', '.join(types)}) {{ {repository} }} {fragments}", variables
        )
        answers = data.get("repository")
        for error in errors:
            path, is_absent = error.get("path") or [], error.get("type") == "NOT_FOUND"
            if is_absent and path == ["repository"]:
                raise RequestRefusedError(self._api.not_found_message(), 404)
            if answers is None or len(path) < 2:
                raise self._refusal(error)
            if not (is_absent and len(path) == 2):
                answers[path[1]] = self._refusal(error)
        self.repository_id = data["repository"]["id"]
        return [data["repository"][alias] for alias in named]

    async def _post(self, query: str, variables: Mapping[str, object]) -> tuple[Json, list[Json]]:
        response = await self._api.request("POST", self._url, {"query": query, "variables": variables})
        answer = response.body
        errors = answer.get("errors") or []
        if any(e.get("type") == "RATE_LIMITED" or "rate limit" in e["message"].lower() for e in errors):
            raise self._api.pause(response.headers)
        return answer.get("data") or {}, errors

    def _refusal(self, error: Json) -> RequestRefusedError:
        status = _HTTP_STATUS.get(error.get("type", ""), 422)
        names = [step for step in error.get("path") or () if isinstance(step, str)]
        subject = names[-1] if len(names) > 2 else "a request"
        detail = clip(" ".join(error["message"].split()).rstrip("."), 300)
        message = f"GitHub refused {subject} for {self._api.repository}: {detail}. {next_step(status)}"
        return RequestRefusedError(message.strip(), status)


def _split_into_batches(selections: Mapping[K, Selection]) -> list[tuple[K, ...]]:
    """Groups the selections into queries that cost one point each."""
    batches: list[list[K]] = []
    room = 0
    for key, selection in sorted(selections.items(), key=lambda item: (-item[1].weight, item[1].fragment)):
        if selection.weight > room:
            batches.append([])
            room = _LISTS_PER_POINT
        batches[-1].append(key)
        room -= selection.weight
    return [tuple(batch) for batch in batches]
